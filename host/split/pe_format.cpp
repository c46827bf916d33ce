// Windows executables and DLLs. A section may be longer in memory than in the file, so no address
// changes, and the relocations stay as they are.
#include "split/file_format.hpp"
#include "split/pe_binary.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

namespace rocm_ck::host {
namespace {

void overwriteFile(const std::string& path, std::uint64_t offset, Bytes bytes) {
    const FileDescriptor fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!fd ||
        ::pwrite(fd.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
            static_cast<ssize_t>(bytes.size()) ||
        ::fsync(fd.get()) != 0)
        throw SystemError("write", path, errno);
}

/// Zero means that there is none.
void updateChecksum(const std::string& path) {
    const File file(path);
    if (const PeImage image(file); image.header.checksum != 0)
        overwriteFile(path, image.header_offset + offsetof(PeHeader, checksum),
                      bytesOf(peChecksum(file)));
}

class PeRewriter {
public:
    PeRewriter(const PeBinary& fat, const Replacement& replacement)
        : fat_(fat), replacement_(replacement), image_(fat.image) {}

    void write(OutputFile& out) {
        std::uint64_t copied = 0;
        for (const FatSection* section : inFileOrder(fat_.code)) {
            copy({copied, section->range.offset - copied}, out);
            copied = replace(*section, out);
        }
        copy({copied, fat_.contents_end - copied}, out);
        followCuts();
        for (const auto& [offset, bytes] : patches_)
            out.overwrite(offsetInCopy(offset), bytes);
    }

    void verify(const File& written) const {
        for (const FileRange& range : copied_) {
            std::uint64_t at = range.offset;
            written.stream(offsetInCopy(at), range.size, [&](Bytes piece) {
                if (piece != patched(at, piece.size()).view())
                    throw Malformed("the copy came out wrong near byte ", offsetInCopy(at));
                at += piece.size();
            });
        }
    }

private:
    void copy(FileRange range, OutputFile& out) {
        copied_.push_back(range);
        fat_.file.stream(range.offset, range.size, [&](Bytes piece) { out.write(piece); });
    }

    /// Returns where the section ended in the original.
    std::uint64_t replace(const FatSection& code, OutputFile& out) {
        PeSection& section = image_.sections[code.number];
        const std::uint64_t start = out.size();
        const std::vector<std::uint64_t> addresses = replacement_.write(code, out);
        code.requireRoomFor(out.size() - start);
        const std::uint64_t old_end = code.range.offset + section.size_of_raw_data;
        const auto freed =
            static_cast<std::uint32_t>((section.size_of_raw_data - (out.size() - start)) /
                                       image_.header.file_alignment * image_.header.file_alignment);
        section.size_of_raw_data -= freed;
        image_.header.size_of_initialized_data -=
            std::min(freed, image_.header.size_of_initialized_data);
        out.padTo(start + section.size_of_raw_data);
        freed_before_[old_end] = freed;
        if (&code == replacement_.marker)
            kPeMarkerSection.copy(section.name.data(), section.name.size());
        for (const WrapperSite& site : fat_.wrappers)
            if (within(site.unit, code.first_unit, addresses.size()))
                patches_[fat_.image.sections[site.place.section].pointer_to_raw_data +
                         site.place.offset] =
                    bytesOf(site.redirected(addresses[site.unit - code.first_unit],
                                            replacement_.marker != nullptr));
        return old_end;
    }

    template <class Offset>
    Offset offsetInCopy(Offset offset) const {
        Offset result = offset;
        for (const auto& [end, freed] : freed_before_)
            result -= offset >= end ? freed : 0;
        return result;
    }

    void followCuts() {
        for (const std::uint64_t field : fat_.debug_pointers)
            patches_[field] = bytesOf(offsetInCopy(fat_.file.readValue<std::uint32_t>(field)));
        for (PeSection& section : image_.sections)
            section.pointer_to_raw_data = offsetInCopy(section.pointer_to_raw_data);
        PeHeader& header = image_.header;
        header.pointer_to_symbol_table = offsetInCopy(header.pointer_to_symbol_table);
        if (image_.directories.size() > PeDirectory::kCertificates)
            image_.directories[PeDirectory::kCertificates] = {};
        patches_[image_.header_offset] = cat(bytesOf(header), bytesOfArray(image_.directories));
        patches_[image_.sectionTableOffset()] = bytesOfArray(image_.sections);
    }

    /// The original's bytes, as they should be in the copy.
    Buffer patched(std::uint64_t start, std::uint64_t size) const {
        Buffer bytes = fat_.file.read(start, size);
        for (const auto& [offset, patch] : patches_) {
            const std::uint64_t first = std::max(offset, start);
            const std::uint64_t last = std::min(offset + patch.size(), start + size);
            if (first < last)
                patch.copy(bytes.data() + (first - start), last - first, first - offset);
        }
        return bytes;
    }

    const PeBinary& fat_;
    const Replacement& replacement_;
    PeImage image_; ///< as it will be written
    // All by offsets in the original.
    std::vector<FileRange> copied_;
    std::map<std::uint64_t, std::uint32_t> freed_before_;
    std::map<std::uint64_t, std::string> patches_;
};

class PeFormat final : public FileFormat {
public:
    explicit PeFormat(const File& file) : fat_(file) {}

    const std::vector<FatSection>& sections() const override { return fat_.code; }
    std::span<const WrapperSite> wrappers() const override { return fat_.wrappers; }

    void requireSplittable() const override {
        if (std::ranges::any_of(fat_.code, &FatSection::isCuda))
            throw Malformed("nothing on Windows can supply its CUDA code once split: use prune");
    }

    void rewrite(const Replacement& replacement, const std::string& path) const override {
        if (fat_.image.directory(PeDirectory::kCertificates).size > 0 &&
            !replacement.drop_signature)
            throw Malformed("it is signed, and the copy would lose the signature: give "
                            "--drop-signature to go on, and sign the result");
        OutputFile out(path);
        PeRewriter rewriter(fat_, replacement);
        rewriter.write(out);
        out.commit();
        rewriter.verify(File(path));
        updateChecksum(path);
    }

private:
    PeBinary fat_;
};

} // namespace

std::unique_ptr<FileFormat> openPe(const File& file) { return std::make_unique<PeFormat>(file); }

void patchInPlace(const std::string& path, std::uint64_t offset, Bytes bytes) {
    overwriteFile(path, offset, bytes);
    if (isPeImage(File(path)))
        updateChecksum(path);
}

} // namespace rocm_ck::host
