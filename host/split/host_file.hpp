// What takes the place of the device code in a host file.
#pragma once

#include "split/file_format.hpp"

namespace rocm_ck::host {

std::uint64_t markerCapacityOf(const FileFormat& format);
/// It refers to its arguments.
Replacement hostReplacement(const File& file, const FileFormat& format, Bytes marker);
/// Nothing unless it is a host file.
std::optional<FileRange> findMarker(const File& file);

} // namespace rocm_ck::host
