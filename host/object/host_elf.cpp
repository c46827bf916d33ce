#include "object/host_elf.hpp"

namespace rocm_ck::host {

HostElf::HostElf(const File& file, FileRange where)
    : range(where),
      header(readElfHeader(read(file, 0, std::min(range.size, sizeof header)).view())) {
    segments = loadArray<Elf64_Phdr>(
        read(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)).view());
    std::uint64_t count = header.e_shnum;
    std::uint64_t names = header.e_shstrndx;
    // Numbers that do not fit in the header are in section 0. Large C++ objects need that.
    if (header.e_shoff != 0 && (count == 0 || names == SHN_XINDEX)) {
        const auto first = load<Elf64_Shdr>(read(file, header.e_shoff, sizeof(Elf64_Shdr)).view());
        count = count == 0 ? std::min(first.sh_size, range.size) : count;
        names = names == SHN_XINDEX ? first.sh_link : names;
    }
    sections = loadArray<Elf64_Shdr>(read(file, header.e_shoff, count * sizeof(Elf64_Shdr)).view());
    if (names != SHN_UNDEF && names < sections.size())
        section_names = read(file, sections[names].sh_offset, sections[names].sh_size).view();
}

FileRange HostElf::locate(std::uint64_t offset, std::uint64_t size) const {
    if (!fits(offset, size, range.size))
        throw Malformed("it is cut short: ", size, " bytes at offset ", offset, " lie beyond ",
                        range.size);
    return {range.offset + offset, size};
}

Buffer HostElf::read(const File& file, std::uint64_t offset, std::uint64_t size) const {
    return file.read(locate(offset, size).offset, size);
}

std::string_view HostElf::nameOf(const Elf64_Shdr& section) const {
    return section_names.empty() ? "" : stringAt(section_names, section.sh_name);
}

std::optional<std::size_t> HostElf::find(std::string_view name) const {
    for (std::size_t i = 0; i < sections.size(); ++i)
        if (sections[i].sh_type != SHT_NOBITS && nameOf(sections[i]) == name)
            return i;
    return std::nullopt;
}

bool isHostElf(Bytes head) {
    if (!head.starts_with(ELFMAG "\2\1"))
        return false;
    // One that ends within its header counts, so that it is reported as cut short.
    const Elf64_Half machine =
        head.size() >= sizeof(Elf64_Ehdr) ? load<Elf64_Ehdr>(head).e_machine : EM_NONE;
    return machine != EM_AMDGPU && machine != EM_CUDA;
}

} // namespace rocm_ck::host
