#include "split/wheel/carried_shim.hpp"

#include "object/host_elf.hpp"
#include "split/survey.hpp"

namespace rocm_ck::host::wheel {

CarriedShim::CarriedShim(const std::string& file) : path(file) {
    constexpr std::string_view kGlibc = "GLIBC_2.";
    const std::set<std::string> promised{"libc.so.6",       "libm.so.6",  "libdl.so.2",
                                         "libpthread.so.0", "librt.so.1", "libstdc++.so.6",
                                         "libgcc_s.so.1",   "libz.so.1"};
    reading(path, [&] {
        const File library(path);
        const auto number = HostElf(library).header.e_machine;
        machine = number == EM_X86_64 ? "x86_64" : number == EM_AARCH64 ? "aarch64" : cat(number);
        const DynamicStrings strings = readDynamicStrings(library);
        for (const std::string_view text : split(strings.all, '\0'))
            if (text.starts_with(kGlibc))
                glibc = std::max(glibc, parseInteger<int>(split(text, '.')[1]).value_or(0));
        for (const std::string& name : strings.needed)
            if (!promised.contains(name) && !name.starts_with("ld-linux"))
                unusual.push_back(name);
    });
}

} // namespace rocm_ck::host::wheel
