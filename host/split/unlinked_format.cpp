// Files that nothing loads as they are: ELF objects, archives of them, and bundles on their own.
#include "object/archive.hpp"
#include "split/elf_object.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

/// The index is a count and then, for each symbol, where its member's header is, all big-endian.
std::string followMembers(Bytes index, std::size_t width,
                          const std::map<std::uint64_t, std::uint64_t>& moved) {
    std::string result(index);
    const auto numberAt = [&](std::uint64_t at) {
        std::uint64_t number = 0;
        for (const char byte : slice(index, at, width))
            number = number << 8 | static_cast<std::uint8_t>(byte);
        return number;
    };
    for (std::uint64_t i = 0, count = numberAt(0); i < count; ++i) {
        const std::uint64_t at = (i + 1) * width;
        const auto member = moved.find(numberAt(at));
        if (member == moved.end())
            throw Malformed("its index of symbols is damaged: run ranlib");
        for (std::size_t byte = 0; byte < width; ++byte)
            result[at + byte] = static_cast<char>(member->second >> 8 * (width - 1 - byte));
    }
    return result;
}

class Unlinked final : public FileFormat {
public:
    explicit Unlinked(const File& file)
        : file_(file), layout_(layoutOf(file)), code_(scanSections(file, codeSectionsOf(file))) {}

    const std::vector<FatSection>& sections() const override { return code_; }

    void requireSplittable() const override {
        throw Malformed("it is not an executable or a shared library: link it first, or use prune");
    }

    void rewrite(const Replacement& replacement, const std::string& path) const override {
        OutputFile out(path);
        if (layout_ == FileLayout::Archive)
            rewriteArchive(replacement, out);
        else if (layout_ == FileLayout::Elf)
            rewriteObject(file_, HostElf(file_), code_, replacement, out);
        else
            replacement.write(code_.front(), out);
        out.commit();
    }

private:
    void rewriteMember(const ArchiveMember& member, std::span<const FatSection> code,
                       const Replacement& replacement, OutputFile& out) const {
        constexpr FileRange kField = ArchiveMember::kSizeField;
        const std::uint64_t start = out.size();
        readingMember(member, [&] {
            rewriteObject(file_, HostElf(file_, member.range), code, replacement, out);
        });
        std::string size = cat(out.size() - start);
        size.resize(kField.size, ' ');
        out.overwrite(start - ArchiveMember::kHeaderSize + kField.offset, size);
    }

    void rewriteArchive(const Replacement& replacement, OutputFile& out) const {
        constexpr std::uint64_t kHeader = ArchiveMember::kHeaderSize;
        const std::vector<ArchiveMember> members = archiveMembers(file_);
        const ByteSink write = [&](Bytes bytes) { out.write(bytes); };
        std::map<std::uint64_t, std::uint64_t> moved;
        write(kArchiveMagic);
        auto first = code_.begin();
        for (const ArchiveMember& member : members) {
            const auto last = std::find_if(first, code_.end(), [&](const FatSection& section) {
                return section.range.offset > member.range.end();
            });
            moved[member.range.offset - kHeader] = out.size();
            file_.stream(member.range.offset - kHeader, kHeader, std::cref(write));
            if (first == last)
                file_.stream(member.range.offset, member.range.size, std::cref(write));
            else
                rewriteMember(member, {first, last}, replacement, out);
            write(out.size() % 2 != 0 ? "\n" : "");
            first = last;
        }
        for (const ArchiveMember& member : members)
            if (member.name == "/" || member.name == "/SYM64/")
                out.overwrite(
                    moved[member.range.offset - kHeader] + kHeader,
                    followMembers(file_.read(member.range.offset, member.range.size).view(),
                                  member.name == "/" ? 4 : 8, moved));
    }

    const File& file_;
    FileLayout layout_;
    std::vector<FatSection> code_;
};

} // namespace

std::unique_ptr<FileFormat> openUnlinked(const File& file) {
    return std::make_unique<Unlinked>(file);
}

} // namespace rocm_ck::host
