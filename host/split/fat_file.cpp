#include "split/fat_file.hpp"

#include "object/cuda_target.hpp"
#include "object/pe.hpp"
#include "split/cuda_table.hpp"
#include "split/host_file.hpp"
#include "split/prune.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

using Role = FileKind::Role;

constexpr std::string_view kOtherPart = "other";

FileKind kindWith(Role role, const std::vector<CodeSection>& sections) {
    const auto has = [&](const BundleKind& kind) {
        return std::ranges::count(sections, &kind, &CodeSection::kind) > 0;
    };
    return {sections.empty() ? Role::Other : role, false, "", has(hipBundles()),
            has(cudaBundles())};
}

std::string machineName(std::uint16_t number, std::uint16_t x86_64, std::uint16_t aarch64) {
    if (number == x86_64)
        return "x86_64";
    return number == aarch64 ? "aarch64" : cat(number);
}

FileKind recogniseElf(const HostElf& elf) {
    if (elf.header.e_type != ET_DYN && elf.header.e_type != ET_EXEC)
        return kindWith(Role::Unlinked, codeSectionsOf(elf));
    FileKind kind = kindWith(Role::Fat, registeredSectionsOf(elf));
    if (elf.find(kMarkerSection))
        kind = {Role::Split, false, "",
                elf.find(hipBundles().convention().wrapper_section).has_value(),
                std::ranges::count(elf.segments, kMarkerSegment, &Elf64_Phdr::p_type) > 0};
    kind.machine = machineName(elf.header.e_machine, EM_X86_64, EM_AARCH64);
    return kind;
}

FileKind recognisePe(const PeImage& image) {
    FileKind kind = kindWith(Role::Fat, registeredSectionsOf(image));
    if (image.find(kPeMarkerSection))
        kind = {Role::Split, false, "", true, false};
    kind.windows = true;
    kind.machine = machineName(image.header.machine, PeHeader::kAmd64, PeHeader::kArm64);
    return kind;
}

[[noreturn]] void refuseOtherFile(const File& file) {
    if (layoutOf(file) == FileLayout::Unknown)
        throw Malformed(
            "it is not an ELF file for a 64-bit host, a 64-bit Windows binary, a static "
            "library or a bundle");
    if (!codeSectionsOf(file).empty())
        throw Malformed("no wrapper registers its CUDA code, so something else may use it");
    if (hasOffloadPackage(file))
        throw Malformed("its device code is in .llvm.offloading, which cannot be changed: only "
                        "linked HIP and CUDA code from clang's new offload driver can");
    throw Malformed("it is not a fat binary: it has no section of HIP or CUDA code");
}

std::unique_ptr<FileFormat> openFormat(const File& file, const FileKind& kind) {
    if (kind.role == Role::Split)
        throw Malformed("it is already split");
    if (kind.role == Role::Other)
        refuseOtherFile(file);
    if (kind.role != Role::Fat)
        return openUnlinked(file);
    return kind.windows ? openPe(file) : openLinkedElf(file);
}

const FatSection& sectionOf(const FileFormat& format, std::size_t unit) {
    return *std::prev(
        std::ranges::upper_bound(format.sections(), unit, {}, &FatSection::first_unit));
}

/// A container with only one target's entries, still compressed as they were, which the driver can
/// take straight from the pack.
pack::Item cudaItem(const std::string& path, const Bundle& bundle, const std::string& name,
                    const std::string& target) {
    Bundle part{bundle.offset, bundle.size, false, {}};
    std::uint64_t size = 0;
    for (const BundleEntry& entry : bundle.entries)
        if (entry.target() == target) {
            part.entries.push_back(entry);
            size += entry.size;
        }
    const auto load = [path, part] {
        std::string bytes;
        reading(path, [&] {
            cudaBundles().write(File(path), part, part.entries,
                                [&](Bytes piece) { bytes += piece; });
        });
        return pack::Object{Buffer(bytes), {}};
    };
    return {name, target, path, size, load};
}

} // namespace

FileKind recognise(const File& file) {
    switch (layoutOf(file)) {
    case FileLayout::Elf: return recogniseElf(HostElf(file));
    case FileLayout::Pe: return recognisePe(PeImage(file));
    case FileLayout::Archive: return kindWith(Role::Unlinked, codeSectionsOf(file));
    case FileLayout::Bundles: return kindWith(Role::Bundles, codeSectionsOf(file));
    case FileLayout::Unknown: break;
    }
    return {};
}

FatFile::FatFile(const std::string& path)
    : file_(path), kind_(recognise(file_)), format_(openFormat(file_, kind_)) {}

FatFile::~FatFile() = default;

UnitTargets FatFile::targets() const {
    UnitTargets units;
    for (const FatSection& section : format_->sections())
        for (std::size_t i = 0; i < section.bundles.size(); ++i)
            units.push_back(i < section.pinned ? std::vector<std::string>{}
                                               : targetsIn(section.bundles[i]));
    return units;
}

FileRange FatFile::rangeOf(std::size_t unit) const {
    const FatSection& section = sectionOf(*format_, unit);
    const Bundle& bundle = section.bundles.at(unit - section.first_unit);
    return {bundle.offset, bundle.size};
}

std::vector<pack::Item> FatFile::items(std::size_t unit, const std::string& name,
                                       const ItemMaker& maker) const {
    const FatSection& section = sectionOf(*format_, unit);
    const Bundle& bundle = section.bundles.at(unit - section.first_unit);
    if (!section.isCuda())
        return maker.fromBundle(file_.path(), bundle, name, *section.kind);
    std::vector<pack::Item> items;
    if (unit >= section.first_unit + section.pinned)
        for (const std::string& target : targetsIn(bundle))
            items.push_back(cudaItem(file_.path(), bundle, name, target));
    return items;
}

void FatFile::requireSplittable() const { format_->requireSplittable(); }

std::uint64_t FatFile::markerCapacity() const { return markerCapacityOf(*format_); }

void FatFile::writeHost(const HostFileOptions& options, const std::string& path) const {
    requireSplittable();
    Replacement replacement = hostReplacement(file_, *format_, options.marker);
    replacement.shim = options.shim;
    replacement.drop_signature = options.drop_signature;
    format_->rewrite(replacement, path);
    if (!readMarker(File(path)).value_or("").starts_with(options.marker))
        throw Malformed("the copy's marker came out wrong");
    if (file_.changedSinceOpened())
        throw Malformed("it changed while it was being read");
}

std::set<std::string> FatFile::writePruned(const PruneOptions& options,
                                           const std::string& path) const {
    if (options.require_each)
        requireCodeForEach(targets(), options.keep);
    Replacement replacement = prunedReplacement(file_, options.keep);
    replacement.drop_signature = options.drop_signature;
    format_->rewrite(replacement, path);
    if (file_.changedSinceOpened())
        throw Malformed("it changed while it was being read");

    const FatFile pruned(path);
    verifyPruned(file_, *format_, options.keep, pruned.file_, *pruned.format_);
    std::set<std::string> left;
    for (const std::vector<std::string>& unit : pruned.targets())
        left.insert(unit.begin(), unit.end());
    return left;
}

std::optional<std::string> readMarker(const File& file) {
    const std::optional<FileRange> marker = findMarker(file);
    if (!marker)
        return std::nullopt;
    return std::string(file.read(marker->offset, marker->size).view());
}

void replaceMarker(const std::string& path, Bytes marker) {
    const std::optional<FileRange> old = findMarker(File(path));
    if (!old || marker.size() > old->size)
        throw Malformed("it has no room for a marker of ", marker.size(), " bytes");
    patchInPlace(path, old->offset, cat(marker, std::string(old->size - marker.size(), '\0')));
}

std::string partOf(std::string_view target) {
    for (const BundleKind* kind : bundleKinds())
        if (std::optional<std::string> part = kind->partOf(target))
            return std::move(*part);
    return std::string(kOtherPart);
}

bool isPartName(std::string_view name) { return name == kPtxPart || partOf(name) == name; }

bool isMappedPart(std::string_view part) {
    return part == kPtxPart || cudaBundles().partOf(part).has_value();
}

std::vector<std::string> targetsUsedBy(const std::vector<std::string>& targets,
                                       const TargetId& gpu) {
    for (const BundleKind* kind : bundleKinds())
        if (std::vector<std::string> used = kind->usedBy(targets, gpu); !used.empty())
            return used;
    return {};
}

std::set<std::string> partsFor(const TargetId& gpu, const UnitTargets& units) {
    std::set<std::string> parts;
    // Most units have the same targets.
    for (const std::vector<std::string>& targets : std::set(units.begin(), units.end()))
        for (const std::string& target : targetsUsedBy(targets, gpu))
            parts.insert(partOf(target));
    return parts;
}

} // namespace rocm_ck::host
