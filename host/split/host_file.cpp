#include "split/host_file.hpp"

#include "object/fatbin.hpp"
#include "object/pe.hpp"
#include "split/cuda_table.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::uint64_t kFatbinAlignment = 8;

const FatSection& roomiestSection(const FileFormat& format) {
    return *std::ranges::max_element(format.sections(), {}, [](const FatSection& section) {
        return section.range.size - section.pinnedBytes();
    });
}

/// A container without entries, for which CUDA gives its ordinary error, and then the records.
/// Empty if the file has no CUDA code.
std::string cudaTable(const FileFormat& format, FileRange marker) {
    std::string records;
    for (const WrapperSite& site : format.wrappers())
        if (site.kind == &cudaBundles())
            records += bytesOf(CudaWrapperRecord{site.address, site.unit});
    if (records.empty())
        return {};
    const CudaTableFooter footer{marker.offset, marker.size,
                                 records.size() / sizeof(CudaWrapperRecord)};
    return cat(bytesOf(FatbinHeader{}), records, bytesOf(footer));
}

std::optional<FileRange> findElfMarker(const File& file) {
    const HostElf elf(file);
    const std::optional<std::size_t> found = elf.find(kMarkerSection);
    if (!found)
        return std::nullopt;
    const FileRange all = elf.locate(elf.sections[*found].sh_offset, elf.sections[*found].sh_size);
    if (std::ranges::count(elf.segments, kMarkerSegment, &Elf64_Phdr::p_type) == 0)
        return all;
    const auto footer = all.size >= sizeof(CudaTableFooter)
                            ? file.readValue<CudaTableFooter>(all.end() - sizeof(CudaTableFooter))
                            : CudaTableFooter{.magic = 0};
    if (footer.magic != CudaTableFooter::kMagic ||
        !fits(footer.marker_offset, footer.marker_size, all.size))
        throw Malformed("its table of CUDA wrappers is damaged");
    return FileRange{all.offset + footer.marker_offset, footer.marker_size};
}

} // namespace

std::uint64_t markerCapacityOf(const FileFormat& format) {
    const FatSection& home = roomiestSection(format);
    const std::uint64_t table = cudaTable(format, {}).size();
    const std::uint64_t taken = home.pinnedBytes() + (table > 0 ? table + kFatbinAlignment : 0);
    return home.range.size - std::min(taken, home.range.size);
}

Replacement hostReplacement(const File& file, const FileFormat& format, Bytes marker) {
    const FatSection& home = roomiestSection(format);
    const std::uint64_t marker_address = home.address + home.pinnedBytes();
    const std::uint64_t table_address = alignUp(marker_address + marker.size(), kFatbinAlignment);
    const std::string table = cudaTable(format, {home.pinnedBytes(), marker.size()});
    const auto write = [=, &file, &home](const FatSection& section, OutputFile& out) {
        const std::uint64_t start = out.size();
        file.stream(section.range.offset, section.pinnedBytes(),
                    [&](Bytes piece) { out.write(piece); });
        if (&section == &home) {
            out.write(marker);
            if (!table.empty())
                out.padTo(start + table_address - home.address);
            out.write(table);
        }
        // Tools mishandle a segment that begins with an empty section.
        out.padTo(start + 1);
        std::vector addresses(section.bundles.size(),
                              section.isCuda() ? table_address : marker_address);
        for (std::size_t i = 0; i < section.pinned; ++i)
            addresses[i] = section.addressOf(section.bundles[i]);
        return addresses;
    };
    return {write, &home};
}

std::optional<FileRange> findMarker(const File& file) {
    const FileLayout layout = layoutOf(file);
    if (layout == FileLayout::Elf)
        return findElfMarker(file);
    if (layout != FileLayout::Pe)
        return std::nullopt;
    const PeImage image(file);
    const std::optional<std::size_t> found = image.find(kPeMarkerSection);
    if (!found)
        return std::nullopt;
    return FileRange{image.sections[*found].pointer_to_raw_data,
                     image.sections[*found].storedSize()};
}

} // namespace rocm_ck::host
