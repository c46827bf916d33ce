#include "split/host_file.hpp"

#include "split/link_shim.hpp"

#include <msgpack/pack.hpp>

#include <sstream>

namespace rocm_ck::host {
namespace {

std::string encodeMarker(const HostFileOptions& options) {
    std::ostringstream bytes;
    msgpack::packer<std::ostream> out(bytes);
    const auto text = [&](Bytes value) {
        const auto size = static_cast<std::uint32_t>(value.size());
        out.pack_str(size).pack_str_body(value.data(), size);
    };
    out.pack_map(2);
    text("kpack_search_paths");
    out.pack_array(static_cast<std::uint32_t>(options.search_paths.size()));
    for (const std::string& path : options.search_paths)
        text(path);
    text("kernel_name");
    text(options.name);
    return bytes.str();
}

} // namespace

void writeHostFile(const FatBinary& fat, const HostFileOptions& options, const std::string& path) {
    const Elf64_Shdr& code = fat.elf.sections[fat.section];
    const std::string marker = encodeMarker(options);
    OutputFile out(path);
    ElfRewriter rewriter(fat, out);
    out.write(marker);
    rewriter.redirect(Wrapper::kSplit, std::vector(fat.bundles.size(), code.sh_addr));
    if (!options.shim.empty())
        linkShim(rewriter, options.shim);
    rewriter.finish(kMarkerSection);
    out.commit();

    const File written(path);
    rewriter.verify(written);
    if (written.read(code.sh_offset, marker.size()).view() != marker)
        throw Malformed("the copy's marker came out wrong");
}

} // namespace rocm_ck::host
