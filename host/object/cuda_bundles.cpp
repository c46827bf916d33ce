// CUDA's kind of bundle: the containers of .nv_fatbin and of .fatbin files.
#include "object/bundle_kind.hpp"
#include "object/cuda_target.hpp"
#include "object/fatbin.hpp"
#include "pack/decompress.hpp"
#include "pack/format.hpp"

#include <lz4.h>

namespace rocm_ck::host {
namespace {

using EntryHeader = FatbinEntryHeader;

std::string fatbinTarget(const EntryHeader& header) {
    constexpr std::uint32_t kLargestNumber = 9999;
    CudaTarget target;
    target.version.number = static_cast<int>(header.architecture);
    if (header.kind == EntryHeader::kPtx)
        target.form = CudaTarget::Form::Ptx;
    else if (header.kind == EntryHeader::kLto)
        target.form = CudaTarget::Form::Lto;
    if ((target.form == CudaTarget::Form::Cubin && header.kind != EntryHeader::kCubin) ||
        header.architecture < 10 || header.architecture > kLargestNumber)
        return cat(kUnknownCudaKind, header.kind, "_", header.architecture);
    if ((header.flags & EntryHeader::kArchitectureSpecific) != 0)
        target.version.scope = SmVersion::Scope::Exact;
    else if ((header.flags & EntryHeader::kFamilySpecific) != 0)
        target.version.scope = SmVersion::Scope::Family;
    return target.str();
}

bool canExpand(const EntryHeader& header) {
    return (header.flags & (EntryHeader::kLz4 | EntryHeader::kZstd)) != 0 &&
           (header.flags & EntryHeader::kScrambled) == 0;
}

Buffer expandLz4(Bytes block, std::uint64_t size) {
    constexpr std::uint64_t kBestRatio = 255;
    if (size / kBestRatio > block.size() || std::max(size, block.size()) > LZ4_MAX_INPUT_SIZE)
        throw Malformed("it claims ", size, " bytes in an LZ4 block of ", block.size());
    Buffer plain(size);
    if (LZ4_decompress_safe(block.data(), plain.data(), static_cast<int>(block.size()),
                            static_cast<int>(size)) != static_cast<int>(size))
        throw Malformed("its LZ4 block is damaged");
    return plain;
}

Buffer expandEntry(const EntryHeader& header, Bytes entry) {
    const Bytes payload = slice(entry, header.header_size, header.payload_size);
    if ((header.flags & EntryHeader::kOldCompression) != 0)
        throw Malformed("it is compressed by a method that nvcc no longer has");
    if (!canExpand(header))
        return Buffer(payload);
    const Bytes stored = slice(payload, 0, header.compressed_size);
    const std::uint64_t size =
        pack::withinLimit(header.expanded_size, pack::kMaxObjectSize, "bytes in an object");
    return (header.flags & EntryHeader::kZstd) != 0 ? pack::decompress(stored, size)
                                                    : expandLz4(stored, size);
}

Bundle readContainer(const File& file, std::uint64_t offset, std::uint64_t available) {
    const auto header =
        available >= sizeof(FatbinHeader) ? file.readValue<FatbinHeader>(offset) : FatbinHeader{0};
    if (header.magic != FatbinHeader::kMagic)
        throw Malformed("byte ", offset, " begins neither a CUDA fat binary nor padding");
    if (header.version != 1 || header.header_size != sizeof header)
        throw Malformed("the CUDA fat binary at byte ", offset, " has the unknown version ",
                        header.version, " or header size ", header.header_size);
    if (!fits(sizeof header, header.entries_size, available))
        throw Malformed("the CUDA fat binary at byte ", offset, " is cut short");
    Bundle bundle{offset, sizeof header + header.entries_size, false, {}};
    for (std::uint64_t at = sizeof header; at < bundle.size; at += bundle.entries.back().size) {
        const std::uint64_t left = bundle.size - at;
        const auto entry =
            left >= sizeof(EntryHeader) ? file.readValue<EntryHeader>(offset + at) : EntryHeader{};
        if (entry.header_size < sizeof entry || !fits(entry.header_size, entry.payload_size, left))
            throw Malformed("entry ", bundle.entries.size(), " of the CUDA fat binary at byte ",
                            offset, " does not fit in it");
        pack::withinLimit(bundle.entries.size() + 1, kMaxBundleEntries, "bundle entries");
        bundle.entries.push_back({fatbinTarget(entry), at, entry.header_size + entry.payload_size,
                                  canExpand(entry) ? entry.expanded_size : entry.payload_size});
    }
    return bundle;
}

class CudaBundles final : public BundleKind {
public:
    CudaBundles()
        : BundleKind({.runtime = Runtime::Cuda,
                      .code_sections = {".nv_fatbin", "__nv_relfatbin"},
                      .wrapper_section = ".nvFatBinSegment",
                      .wrapper_magic = 0x466243B1,
                      .last_wrapper_version = 2, // that of device-linked code
                      .alignment = 8}) {}

    bool begins(Bytes head) const override {
        return head.starts_with(bytesOf(FatbinHeader::kMagic));
    }

    std::vector<Bundle> scan(const File& file, std::uint64_t offset,
                             std::uint64_t size) const override {
        if (!fits(offset, size, file.size()))
            throw Malformed("its CUDA code lies beyond the end of the file");
        std::vector<Bundle> bundles;
        const std::uint64_t end = offset + size;
        for (std::uint64_t at = skipZeros(file, offset, end); at < end;
             at = skipZeros(file, at + bundles.back().size, end))
            bundles.push_back(readContainer(file, at, end - at));
        return bundles;
    }

    Buffer codeObject(Buffer entry) const override {
        const auto header = load<EntryHeader>(entry.view());
        Buffer code = expandEntry(header, entry.view());
        if (header.kind != EntryHeader::kPtx)
            return code;
        // ptxas refuses the zeros that pad the text.
        return Buffer(code.view().substr(0, code.view().find('\0')));
    }

    /// Entries are copied as they are, so none comes to need a newer driver.
    void write(const File& file, const Bundle& bundle, const std::vector<BundleEntry>& kept,
               const ByteSink& out) const override {
        FatbinHeader header;
        for (const BundleEntry& entry : kept)
            header.entries_size += entry.size;
        out(bytesOf(header));
        for (const BundleEntry& entry : kept)
            file.stream(bundle.offset + entry.offset, entry.size, std::cref(out));
    }

    std::optional<std::string> partOf(std::string_view target) const override {
        const std::optional<CudaTarget> parsed = CudaTarget::parse(target);
        return parsed ? std::optional(parsed->part()) : std::nullopt;
    }

    std::vector<std::string> usedBy(const std::vector<std::string>& targets,
                                    const TargetId& gpu) const override {
        const std::optional<SmVersion> device = SmVersion::parse(gpu.processor);
        return device ? cudaTargetsUsedBy(targets, device->number) : std::vector<std::string>{};
    }
};

} // namespace

const BundleKind& cudaBundles() {
    static const CudaBundles kind;
    return kind;
}

} // namespace rocm_ck::host
