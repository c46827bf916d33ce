#include "object/archive.hpp"

namespace rocm_ck::host {
namespace {

/// A name ends in a slash. A long one is a slash and an offset into the member named `//`.
std::string memberName(std::string_view field, Bytes long_names) {
    constexpr std::size_t kLongestName = 4096;
    if (!field.starts_with('/'))
        return std::string(field.substr(0, field.find('/')));
    const std::optional<std::size_t> at = parseInteger<std::size_t>(field.substr(1));
    if (!at || *at >= long_names.size())
        return std::string(field);
    const Bytes rest = long_names.substr(*at, kLongestName);
    return std::string(rest.substr(0, rest.find("/\n")));
}

} // namespace

std::vector<ArchiveMember> archiveMembers(const File& file) {
    constexpr std::size_t kNameField = 16;
    std::vector<ArchiveMember> members;
    Buffer long_names;
    for (std::uint64_t at = kArchiveMagic.size(); at < file.size();
         at = alignUp(members.back().range.end(), 2)) {
        const Buffer header = file.read(at, ArchiveMember::kHeaderSize);
        const std::optional<std::uint64_t> size = parseInteger<std::uint64_t>(trim(slice(
            header.view(), ArchiveMember::kSizeField.offset, ArchiveMember::kSizeField.size)));
        if (!size || !header.view().ends_with("`\n"))
            throw Malformed("byte ", at, " does not begin a member of the archive");
        const ArchiveMember& member = members.emplace_back(
            ArchiveMember{memberName(trim(header.view().substr(0, kNameField)), long_names.view()),
                          {at + header.size(), *size}});
        if (!fits(member.range.offset, *size, file.size()))
            throw Malformed("it is cut short: member ", member.name, " lies beyond its end");
        if (member.name == "//")
            long_names = file.read(member.range.offset, *size);
    }
    return members;
}

std::optional<HostElf> elfIn(const File& file, const ArchiveMember& member) {
    const Buffer head =
        file.read(member.range.offset, std::min(member.range.size, sizeof(Elf64_Ehdr)));
    if (!isHostElf(head.view()))
        return std::nullopt;
    return readingMember(member, [&] { return HostElf(file, member.range); });
}

} // namespace rocm_ck::host
