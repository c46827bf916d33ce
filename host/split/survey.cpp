#include "split/survey.hpp"

#include "object/code_object.hpp"
#include "object/debug_pack.hpp"
#include "object/host_elf.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

using Role = Member::Role;

constexpr std::string_view kCudaFatbinMagic = "\x50\xed\x55\xba";

bool isGpuObject(Bytes head) {
    if (!head.starts_with(ELFMAG "\2\1") || head.size() < sizeof(Elf64_Ehdr))
        return false;
    const auto machine = load<Elf64_Ehdr>(head).e_machine;
    return machine == EM_AMDGPU || machine == EM_CUDA;
}

bool isProgram(Bytes head) {
    return hasElfMagic(head) || head.starts_with("MZ") || head.starts_with("!<arch>") ||
           head.starts_with("#!");
}

void readPack(Member& member) {
    const std::unique_ptr<pack::Pack> opened = pack::Pack::open(member.source);
    if (isDebugPack(*opened)) {
        member.role = Role::DebugPack;
        return;
    }
    for (pack::Entry& entry : opened->entries()) {
        if (member.unit_names.empty() || member.unit_names.back() != entry.name) {
            member.unit_names.push_back(std::move(entry.name));
            member.units.emplace_back();
        }
        member.units.back().push_back(std::move(entry.target));
    }
    member.role = Role::Pack;
}

void readFile(Member& member) {
    const File file(member.source);
    const Buffer head = file.head(kHeadSize);
    if (head.view().starts_with(bytesOf(pack::kMagic))) {
        readPack(member);
        return;
    }
    if (isGpuObject(head.view())) {
        member.units = {{ItemMaker({}).fromFile({member.source, ""}).front().target}};
        member.role = Role::Code;
        return;
    }
    if (isProgram(head.view()))
        member.role = Role::Program;
    member.kind = recognise(file);
    switch (member.kind.role) {
    case FileKind::Role::Other: return;
    case FileKind::Role::Split: member.role = Role::Split; return;
    case FileKind::Role::Fat: member.role = Role::Fat; break;
    case FileKind::Role::Unlinked: member.role = Role::Unlinked; break;
    case FileKind::Role::Bundles: break;
    }
    member.units = FatFile(member.source).targets();
    if (member.kind.role == FileKind::Role::Bundles)
        member.role = Role::Code;
}

} // namespace

std::set<std::string> Member::targets() const {
    std::set<std::string> all;
    for (const std::vector<std::string>& unit : units)
        all.insert(unit.begin(), unit.end());
    return all;
}

std::uint64_t Member::outputSize() const {
    return staged.empty() ? size() : identityOf(staged).value_or(FileIdentity{}).size;
}

bool isWorthReading(Bytes head) {
    return isProgram(head) || hasBundleMagic(head) || head.starts_with(kCudaFatbinMagic) ||
           head.starts_with(bytesOf(pack::kMagic));
}

std::vector<Member> survey(const std::vector<TreeNode>& nodes) {
    std::vector<Member> members(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        Member& member = members[i];
        static_cast<TreeNode&>(member) = nodes[i];
        try {
            if (member.isFile() && !member.source.empty())
                readFile(member);
        } catch (const SystemError&) {
            throw;
        } catch (const Error& error) {
            member.fault = error.what();
            member.units.clear();
        }
    }
    return members;
}

std::vector<std::vector<std::size_t>> hardLinksOf(const std::vector<Member>& members) {
    std::map<std::pair<dev_t, ino_t>, std::vector<std::size_t>> by_inode;
    for (std::size_t i = 0; i < members.size(); ++i)
        if (!members[i].isDirectory() && members[i].status.st_nlink > 1)
            by_inode[members[i].inode()].push_back(i);
    std::vector<std::vector<std::size_t>> links(members.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
        const auto same = by_inode.find(members[i].inode());
        links[i] = same != by_inode.end() ? same->second : std::vector{i};
    }
    return links;
}

std::set<std::string> directoriesLeftEmpty(const std::vector<Member>& members,
                                           const std::function<bool(const Member&)>& leaves) {
    std::set<std::string> left;
    for (const Member& member : members)
        if (!member.isDirectory() && leaves(member))
            left.merge(directoriesAbove(member.name));
    for (const Member& member : members)
        if (member.isDirectory() ? !left.contains(member.name) : !leaves(member))
            for (const std::string& directory : directoriesAbove(member.name))
                left.erase(directory);
    return left;
}

std::uint64_t inputBytes(const std::vector<Member>& members) {
    const std::vector<std::vector<std::size_t>> links = hardLinksOf(members);
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < members.size(); ++i)
        bytes += links[i].front() == i ? members[i].size() : 0;
    return bytes;
}

Member newMember(std::string name, std::string why) {
    Member member;
    member.name = std::move(name);
    member.why = std::move(why);
    member.is_new = true;
    member.status.st_mode = S_IFREG | 0644;
    return member;
}

void addMembers(std::vector<Member>& members, std::vector<Member> added, std::string_view remedy) {
    const auto find = [&](const std::string& name) {
        const auto found = std::ranges::lower_bound(members, name, {}, &Member::name);
        return found != members.end() && found->name == name ? &*found : nullptr;
    };
    const auto shown = [](const Member& member) {
        return member.source.empty() ? member.name : member.source;
    };
    for (const Member& member : added) {
        if (const Member* taken = find(member.name))
            refuse(shown(*taken), " is named like the new packs: ", remedy);
        for (const std::string& directory : directoriesAbove(member.name))
            if (const Member* other = find(directory); other != nullptr && !other->isDirectory())
                refuse(shown(*other), " is in the way of the packs: it is not a directory");
    }
    std::ranges::move(added, std::back_inserter(members));
    std::ranges::sort(members, {}, &Member::name);
}

DynamicStrings readDynamicStrings(const File& file) {
    const HostElf elf(file);
    DynamicStrings strings;
    for (const Elf64_Shdr& section : elf.sections) {
        if (section.sh_type != SHT_DYNAMIC || section.sh_link >= elf.sections.size())
            continue;
        const Elf64_Shdr& table = elf.sections[section.sh_link];
        strings.all = file.read(table.sh_offset, table.sh_size).view();
        for (const Elf64_Dyn& entry :
             loadArray<Elf64_Dyn>(file.read(section.sh_offset, section.sh_size).view()))
            if (entry.d_tag == DT_NEEDED)
                strings.needed.emplace_back(fileNameOf(stringAt(strings.all, entry.d_un.d_val)));
    }
    return strings;
}

} // namespace rocm_ck::host
