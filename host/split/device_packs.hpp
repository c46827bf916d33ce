// Gathers the device code of fat binaries into one pack per processor.
#pragma once

#include "object/pack_inputs.hpp"
#include "split/fat_file.hpp"
#include "split/staging.hpp"

#include <map>

namespace rocm_ck::host {

/// Whether this may follow `NAME_` in the file name of a pack.
bool isPackLabel(std::string_view label);

class DevicePacks {
public:
    explicit DevicePacks(bool strip_debug)
        : maker_({.strip_debug = strip_debug, .index_kernels = false}) {}

    /// Entries are numbered by bundle, as wrappers are, whatever targets each bundle has.
    void add(const FatFile& fat, const std::string& name);
    /// A processor, `amdgcnspirv`, or `other` for entries that are not understood.
    const std::vector<std::string>& labels() const { return labels_; }
    /// Writes a pack for each label, and reads every object back.
    std::vector<pack::PackSummary> write(Staging& staging, const pack::WriteOptions& options) const;

private:
    ItemMaker maker_;
    std::vector<pack::Item> items_;
    std::vector<std::string> labels_;
    std::map<std::string, FileIdentity> sources_;
};

} // namespace rocm_ck::host
