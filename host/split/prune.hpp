// What takes the place of the device code in a pruned file: the same bundles, with less in them.
#pragma once

#include "split/fat_file.hpp"
#include "split/file_format.hpp"

namespace rocm_ck::host {

/// Malformed unless some unit has code for each of the targets.
void requireCodeForEach(const UnitTargets& units, const KeptTargets& keep);
/// It refers to its arguments.
Replacement prunedReplacement(const File& file, const KeptTargets& keep);
/// Malformed unless the copy has exactly the entries that were to be kept.
void verifyPruned(const File& file, const FileFormat& format, const KeptTargets& keep,
                  const File& copy, const FileFormat& pruned);

/// Each once, in the order of the entries.
std::vector<std::string> targetsIn(const Bundle& bundle);

} // namespace rocm_ck::host
