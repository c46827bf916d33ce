#include "split/pe_binary.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

constexpr std::uint64_t kPePage = 4096;

Buffer readAt(const PeBinary& fat, std::uint64_t address, std::uint64_t size) {
    if (size == 0)
        return Buffer(0);
    const std::optional<std::uint64_t> offset = fat.image.offsetOf(address, size);
    if (!offset)
        throw Malformed("no section holds the ", size, " bytes at address 0x", hex(address));
    return fat.file.read(*offset, size);
}

Buffer readDirectory(const PeBinary& fat, std::size_t number) {
    const PeDirectory directory = fat.image.directory(number);
    return readAt(fat, directory.address, directory.size);
}

/// `address` counts from the image's base.
bool isInCode(const PeBinary& fat, std::uint64_t address) {
    return std::ranges::any_of(fat.code, [&](const FatSection& code) {
        const PeSection& section = fat.image.sections[code.number];
        return within(address, section.virtual_address, section.virtual_size);
    });
}

/// Returns where the last section ends in the file.
std::uint64_t checkSections(const PeImage& image, std::uint64_t file_size) {
    const PeHeader& header = image.header;
    if (header.machine != PeHeader::kAmd64)
        throw Malformed("it is for Windows machine 0x", hex(header.machine), ", not x86-64");
    // With less than a page, each section's offset in the file must equal its address.
    if (!std::has_single_bit(header.file_alignment) || header.section_alignment < kPePage ||
        header.file_alignment > header.section_alignment)
        throw Malformed("its sections are aligned to less than a page, or to no power of two");
    std::uint64_t end = image.sectionTableOffset() + bytesOfArray(image.sections).size();
    std::uint64_t top = 0;
    for (const PeSection& section : image.sections) {
        if (section.virtual_address < top ||
            (section.size_of_raw_data > 0 && section.pointer_to_raw_data < end))
            throw Malformed("its sections overlap or are out of order");
        top = std::uint64_t{section.virtual_address} + section.virtual_size;
        if (section.size_of_raw_data == 0)
            continue;
        if (!fits(section.pointer_to_raw_data, section.size_of_raw_data, file_size))
            throw Malformed("it is cut short: a section lies beyond its end");
        if (section.pointer_to_raw_data % header.file_alignment != 0)
            throw Malformed("a section is misaligned");
        end = std::uint64_t{section.pointer_to_raw_data} + section.size_of_raw_data;
    }
    return end;
}

/// Symbols and debug records may lie behind the sections.
void findContentsEnd(PeBinary& fat) {
    constexpr std::uint64_t kSymbolSize = 18;
    constexpr std::uint64_t kDebugEntrySize = 28;
    constexpr std::uint64_t kDebugDataSize = 16;
    constexpr std::uint64_t kDebugDataPointer = 24;
    const auto include = [&](std::uint64_t offset, std::uint64_t size) {
        if (!fits(offset, size, fat.file.size()))
            throw Malformed("it is cut short: its symbols or debug records lie beyond its end");
        fat.contents_end = std::max(fat.contents_end, offset + size);
    };
    if (const PeHeader& header = fat.image.header; header.pointer_to_symbol_table != 0) {
        const std::uint64_t strings =
            header.pointer_to_symbol_table + kSymbolSize * header.number_of_symbols;
        include(strings, std::max(4U, fat.file.readValue<std::uint32_t>(strings)));
    }
    const Buffer debug = readDirectory(fat, PeDirectory::kDebug);
    const std::uint64_t offset =
        fat.image.offsetOf(fat.image.directory(PeDirectory::kDebug).address, debug.size())
            .value_or(0);
    for (std::uint64_t at = 0; at + kDebugEntrySize <= debug.size(); at += kDebugEntrySize) {
        include(load<std::uint32_t>(debug.view(), at + kDebugDataPointer),
                load<std::uint32_t>(debug.view(), at + kDebugDataSize));
        fat.debug_pointers.push_back(offset + at + kDebugDataPointer);
    }
}

void refuseAppendedData(const PeBinary& fat) {
    const PeDirectory signature = fat.image.directory(PeDirectory::kCertificates);
    const std::uint64_t size = fat.file.size();
    const FileRange skipped =
        signature.size > 0 ? FileRange{signature.address, signature.size} : FileRange{size, 0};
    if (skipped.offset < fat.contents_end || skipped.end() > size)
        throw Malformed("its signature lies outside the file, or within its sections");
    if (skipZeros(fat.file, fat.contents_end, skipped.offset) < skipped.offset ||
        skipZeros(fat.file, skipped.end(), size) < size)
        throw Malformed(size - fat.contents_end - skipped.size,
                        " bytes follow its last section, such as an installer's archive");
}

[[noreturn]] void refuseReference(std::uint64_t address) {
    throw Malformed("something other than a wrapper refers to its device code, at 0x",
                    hex(address));
}

void refuseTablesThatReachCode(const PeBinary& fat) {
    constexpr std::uint64_t kExportCount = 20;
    constexpr std::uint64_t kExportTable = 28;
    for (std::size_t i = 0; i < fat.image.directories.size(); ++i)
        if (const PeDirectory table = fat.image.directories[i];
            i != PeDirectory::kCertificates && table.size > 0 && isInCode(fat, table.address))
            refuseReference(table.address);
    const Buffer exports = readDirectory(fat, PeDirectory::kExports);
    if (exports.size() == 0)
        return;
    const Buffer table =
        readAt(fat, load<std::uint32_t>(exports.view(), kExportTable),
               load<std::uint32_t>(exports.view(), kExportCount) * std::uint64_t{4});
    for (const std::uint32_t address : loadArray<std::uint32_t>(table.view()))
        if (isInCode(fat, address))
            throw Malformed("it exports its device code, so something else may use it");
}

/// A block is a page's address, its own size, and 16 bits for each pointer: a type and an offset.
void checkRelocations(const PeBinary& fat) {
    constexpr unsigned kPadding = 0;
    constexpr unsigned kDir64 = 10;
    constexpr std::uint32_t kBlockHeader = 8;
    const std::uint64_t base = fat.image.header.image_base;
    std::map<std::uint64_t, bool> relocated;
    for (const WrapperSite& site : fat.wrappers)
        relocated[site.pointerAddress() - base] = false;
    const Buffer table = readDirectory(fat, PeDirectory::kBaseRelocations);
    for (ByteReader in(table.view()); !in.done();) {
        const std::uint64_t page = in.fixed<std::uint32_t>();
        const Bytes block =
            in.take(std::max(in.fixed<std::uint32_t>(), kBlockHeader) - kBlockHeader);
        for (const std::uint16_t entry : loadArray<std::uint16_t>(block)) {
            const std::uint64_t address = page + entry % kPePage;
            if (entry / kPePage == kPadding)
                continue;
            if (entry / kPePage != kDir64)
                throw Malformed("it has a relocation of the unknown type ", entry / kPePage);
            if (const auto wrapper = relocated.find(address); wrapper != relocated.end())
                wrapper->second = true;
            else if (isInCode(fat, address) ||
                     isInCode(fat, load<std::uint64_t>(readAt(fat, address, 8).view()) - base))
                refuseReference(address);
        }
    }
    for (const auto& [address, found] : relocated)
        if (!found && table.size() > 0)
            throw Malformed("the wrapper at 0x", hex(address), " has no relocation");
}

} // namespace

PeBinary::PeBinary(const File& opened)
    : file(opened), image(file), contents_end(checkSections(image, file.size())) {
    findContentsEnd(*this);
    refuseAppendedData(*this);
    code = scanSections(file, registeredSectionsOf(image));
    for (const BundleKind* kind : bundleKinds()) {
        if (std::ranges::count(code, kind, &FatSection::kind) == 0)
            continue;
        const std::string_view name = kind->convention().wrapper_section;
        const std::optional<std::size_t> found = image.find(name);
        if (!found)
            throw Malformed("it has no section ", name, " to register its device code");
        const PeSection& section = image.sections[*found];
        listWrappers(*kind, *found, image.header.image_base + section.virtual_address,
                     readAt(*this, section.virtual_address, section.storedSize()).view(), wrappers);
    }
    bindWrappers(code, wrappers);
    refuseTablesThatReachCode(*this);
    checkRelocations(*this);
}

} // namespace rocm_ck::host
