#include "object/cubin.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

constexpr std::uint32_t kInfoSection = SHT_LOPROC;
constexpr unsigned kEntryPoint = 0x10; ///< in a symbol's st_other
/// From sm_90 on, a kernel's section of shared memory begins with the system's own part.
constexpr std::uint64_t kReservedShared = 1024;
constexpr unsigned kFirstWithReservedShared = 90;

enum class Attribute : std::uint8_t {
    MaxThreads = 0x05,
    RequiredThreads = 0x10,
    StackBytes = 0x12,
    Parameter = 0x17,
    Registers = 0x2f,
    ToolkitVersion = 0x37,
    LargeParameter = 0x45,
};

unsigned smNumber(const Elf64_Ehdr& header) {
    constexpr int kFirstAbiWithNewFlags = 8;
    return header.e_flags >> (header.e_ident[EI_ABIVERSION] >= kFirstAbiWithNewFlags ? 8 : 0) &
           0xff;
}

/// A record is a format, an attribute and 16 bits. In one format those count the bytes that follow.
template <class Visit>
void forEachAttribute(Bytes section, Visit visit) {
    constexpr std::uint8_t kSized = 4;
    for (ByteReader in(section); !in.done();) {
        const auto format = in.fixed<std::uint8_t>();
        const auto attribute = in.fixed<Attribute>();
        const auto size = in.fixed<std::uint16_t>();
        if (format == kSized)
            visit(attribute, in.take(size));
    }
}

Parameter readParameter(Attribute attribute, Bytes value) {
    const auto bits = load<std::uint32_t>(value, 8);
    const bool large = attribute == Attribute::LargeParameter;
    const std::uint32_t pointee_space = bits >> (large ? 24 : 8) & 0xf;
    return {load<std::uint16_t>(value, 6), large ? bits & 0xffff : bits >> 18, pointee_space != 0};
}

class CubinReader {
public:
    explicit CubinReader(const ElfView& elf) : elf_(elf), symbols_(elf.symbols(SHT_SYMTAB)) {}

    ObjectContents read() {
        if (elf_.header().e_type != ET_EXEC)
            throw Malformed("it is relocatable NVIDIA code, which must be linked first");
        contents_.target = cubinTarget(elf_.header());
        for (std::size_t i = 0; i < symbols_.size(); ++i)
            readSymbol(symbols_[i], i);
        // Sections that overlap could make a small file take long to read.
        std::uint64_t info_bytes = 0;
        for (const Elf64_Shdr& section : elf_.sections()) {
            info_bytes += section.sh_type == kInfoSection ? section.sh_size : 0;
            if (info_bytes > elf_.bytes().size())
                throw Malformed("its sections overlap");
            readSection(section);
        }
        for (Function& function : contents_.functions)
            std::ranges::sort(function.parameters, {}, &Parameter::offset);
        return std::move(contents_);
    }

private:
    using Index = std::map<std::uint64_t, std::size_t>;

    Function* find(const Index& index, std::uint64_t key) {
        const auto found = index.find(key);
        return found != index.end() ? &contents_.functions[found->second] : nullptr;
    }

    void readSymbol(const ElfSymbol& symbol, std::size_t number) {
        if (!symbol.defined())
            return;
        if (symbol.name.starts_with(detail::kDescriptorPrefix)) {
            const Bytes section = elf_.contents(elf_.section(symbol.raw.st_shndx));
            contents_.descriptors.push_back(
                Descriptor::parse(slice(section, symbol.raw.st_value, symbol.raw.st_size)));
        } else if (ELF64_ST_TYPE(symbol.raw.st_info) == STT_FUNC &&
                   (symbol.raw.st_other & kEntryPoint) != 0) {
            by_symbol_[number] = by_code_section_[symbol.raw.st_shndx] = contents_.functions.size();
            contents_.functions.emplace_back().symbol = symbol.name;
        }
    }

    void readSection(const Elf64_Shdr& section) {
        Function* owner = find(by_code_section_, section.sh_info);
        if (section.sh_type == kInfoSection) {
            forEachAttribute(elf_.contents(section), [&](Attribute attribute, Bytes value) {
                owner != nullptr ? readOwn(*owner, attribute, value) : readCommon(attribute, value);
            });
        } else if (owner != nullptr && elf_.nameOf(section).starts_with(".nv.shared.")) {
            const bool has_reserve = smNumber(elf_.header()) >= kFirstWithReservedShared;
            owner->lds_bytes =
                section.sh_size - (has_reserve ? std::min(section.sh_size, kReservedShared) : 0);
        }
    }

    void readOwn(Function& function, Attribute attribute, Bytes value) {
        const auto word = [&](std::size_t i) -> std::uint64_t {
            return load<std::uint32_t>(value, 4 * i);
        };
        if (attribute == Attribute::Parameter || attribute == Attribute::LargeParameter)
            function.parameters.push_back(readParameter(attribute, value));
        else if (attribute == Attribute::MaxThreads || attribute == Attribute::RequiredThreads)
            function.max_workgroup_size = word(0) * word(1) * word(2);
        else if (attribute == Attribute::ToolkitVersion)
            // 124 is CUDA 12.4, whose machine code every driver of major version 12 loads.
            contents_.version = static_cast<int>(word(0) % 1000 / 10) * kCudaMajor;
    }

    /// The attributes in the section that all functions share begin with a symbol's number.
    void readCommon(Attribute attribute, Bytes value) {
        if (attribute != Attribute::Registers && attribute != Attribute::StackBytes)
            return;
        if (Function* function = find(by_symbol_, load<std::uint32_t>(value)))
            (attribute == Attribute::Registers ? function->vector_registers
                                               : function->scratch_bytes) =
                load<std::uint32_t>(value, 4);
    }

    const ElfView& elf_;
    std::vector<ElfSymbol> symbols_;
    ObjectContents contents_;
    Index by_symbol_;
    Index by_code_section_;
};

} // namespace

std::string cubinTarget(const Elf64_Ehdr& header) { return cat("sm_", smNumber(header)); }

ObjectContents readCubin(const ElfView& elf) { return CubinReader(elf).read(); }

} // namespace rocm_ck::host
