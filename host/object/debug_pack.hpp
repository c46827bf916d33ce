// Sets the debug information of code objects aside in a second pack, and puts it back.
#pragma once

#include "pack/pack.hpp"
#include "pack/writer.hpp"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace rocm_ck::host {

/// Makes `items`, which must load whole objects, load them as `--strip-debug` stores them. The rest
/// of the objects of `outputs[i]` goes to a debug pack at `paths[i]`; equal paths share one.
/// Appends those packs to `outputs`, in order of first mention, and one item of theirs for each of
/// `items`.
void setDebugAside(const std::vector<std::string>& paths, std::vector<pack::Output>& outputs,
                   std::vector<pack::Item>& items);

bool isDebugPack(const pack::Pack& pack);

/// The object that a debug record and its stripped object were made from. Malformed if the record
/// is another object's.
Buffer restoreObject(Bytes stripped, Bytes record);

/// Gives back the original objects of one pack.
class DebugPack {
public:
    DebugPack(const std::string& path, const pack::Pack& code);

    /// Throws unless this debug pack was written with `entry`, one of the code pack's.
    Buffer original(const pack::Entry& entry) const;

private:
    using NameAndTarget = std::pair<std::string, std::string>;

    std::unique_ptr<pack::Pack> debug_;
    const pack::Pack* code_;
    std::map<NameAndTarget, std::string> ties_;
    std::multimap<NameAndTarget, pack::Entry> records_; ///< by their names without the build
};

} // namespace rocm_ck::host
