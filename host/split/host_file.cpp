#include "split/host_file.hpp"

#include "base/target_id.hpp"
#include "split/link_shim.hpp"

#include <msgpack/pack.hpp>

#include <set>
#include <sstream>

namespace rocm_ck::host {
namespace {

std::set<std::string> processorsOf(const FatBinary& fat) {
    std::set<std::string> processors;
    for (const Bundle& bundle : fat.bundles)
        for (const BundleEntry& entry : bundle.entries)
            if (const auto id = TargetId::tryParse(entry.id); id && !entry.isPlaceholder())
                processors.insert(id->processor);
    return processors;
}

std::string encodeMarker(const FatBinary& fat, const HostFileOptions& options) {
    std::ostringstream bytes;
    msgpack::packer<std::ostream> out(bytes);
    const auto text = [&](Bytes value) {
        out.pack_str(static_cast<std::uint32_t>(value.size()));
        bytes << value;
    };
    out.pack_map(3);
    text("kpack_search_paths");
    out.pack_array(static_cast<std::uint32_t>(options.search_paths.size()));
    for (const std::string& path : options.search_paths)
        text(path);
    text("kernel_name");
    text(options.name);
    text(kProcessorsKey);
    text(join(processorsOf(fat), ","));
    return bytes.str();
}

} // namespace

void writeHostFile(const FatBinary& fat, const HostFileOptions& options, const std::string& path) {
    const Elf64_Shdr& code = fat.elf.sections[fat.section];
    const std::string marker = encodeMarker(fat, options);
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
