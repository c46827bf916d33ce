// A kind of file that holds bundles, and how to copy one with something else in their place. Each
// format is one file, and knows nothing of what the bundles hold or of what replaces them.
#pragma once

#include "base/output_file.hpp"
#include "split/fat_section.hpp"

namespace rocm_ck::host {

struct Replacement {
    /// Appends what takes a section's place, and returns the new address for each of its bundles.
    std::function<std::vector<std::uint64_t>(const FatSection&, OutputFile&)> write;
    const FatSection* marker = nullptr; ///< in a host file, the section that becomes the marker's
    std::string shim = {};              ///< the library to link in, if any
    bool drop_signature = false;
};

class FileFormat {
public:
    FileFormat() = default;
    FileFormat(const FileFormat&) = delete;
    FileFormat& operator=(const FileFormat&) = delete;
    virtual ~FileFormat() = default;

    /// Scanned, in the order of their units.
    virtual const std::vector<FatSection>& sections() const = 0;
    /// None unless the file is linked.
    virtual std::span<const WrapperSite> wrappers() const { return {}; }
    /// Malformed, with the cause, if the file can only be pruned.
    virtual void requireSplittable() const = 0;
    /// Writes the copy, and checks all of it but the replacement.
    virtual void rewrite(const Replacement& replacement, const std::string& path) const = 0;
};

/// Each is Malformed, with the cause, unless the code can be moved safely. They refer to `file`.
std::unique_ptr<FileFormat> openLinkedElf(const File& file);
std::unique_ptr<FileFormat> openPe(const File& file);
/// An ELF object, an archive of them, or bundles on their own.
std::unique_ptr<FileFormat> openUnlinked(const File& file);

/// Changes bytes of a file where it is, and with them the checksum of a Windows binary that has
/// one.
void patchInPlace(const std::string& path, std::uint64_t offset, Bytes bytes);

} // namespace rocm_ck::host
