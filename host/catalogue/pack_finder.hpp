// Finds the packs and tuning tables in a list of directories. It opens only the packs that could
// serve a device, and reads each file and each entry once.
#pragma once

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/target_id.hpp"
#include "catalogue/tuning.hpp"
#include "object/code_object.hpp"
#include "pack/pack.hpp"

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace rocm_ck::host {

/// The parts of LIBRARY_PROCESSOR.kpack. Both are empty for a file that names no processor.
struct PackName {
    std::string library;
    std::string processor;

    static PackName of(std::string_view path);
};

std::string processorOfPackFile(std::string_view file_name);

/// A pack, or the failure to open one or to list a directory.
struct FoundPack {
    std::string path;
    std::string processor;            ///< from the file's name; empty if that names none
    std::shared_ptr<pack::Pack> pack; ///< null if `failure` is set
    std::optional<Error> failure;
    int error_number = 0; ///< if the system refused, which says nothing about the contents
};

struct Survey {
    std::vector<FoundPack> packs; ///< in search order
    std::set<std::string> closed; ///< the packs that are named for other processors
    std::vector<std::string> tuning_files;
};

/// Why the survey's tables that cannot be used cannot.
std::vector<Error> ignoredTables(const Survey& survey);

/// A code object that has been read and found sound.
struct Image {
    Buffer bytes;
    ContentHash hash;
    CodeObject object;
    std::multimap<std::string_view, const KernelInfo*> kernels_by_name;
};

/// Not thread-safe.
class PackFinder {
public:
    /// With a `name`, only NAME_PROCESSOR.kpack files exist for this finder.
    PackFinder(std::vector<std::string> directories, std::string name)
        : directories_(std::move(directories)), name_(std::move(name)) {}

    const std::vector<std::string>& directories() const { return directories_; }
    const std::string& name() const { return name_; }

    /// Looks at the disk anew. Without a device, opens every pack.
    Survey survey(const TargetId* device);
    FoundPack open(const std::string& path);
    std::shared_ptr<const Image> image(const std::shared_ptr<pack::Pack>& pack,
                                       const std::string& entry, const std::string& target);
    const std::vector<Timing>& table(const std::string& path);
    void forget();

private:
    struct Table {
        std::optional<FileIdentity> identity;
        std::vector<Timing> timings;
    };
    using EntryKey = std::tuple<std::shared_ptr<pack::Pack>, std::string, std::string>;

    void surveyFile(const std::string& path, const TargetId* device, Survey& survey);

    std::vector<std::string> directories_;
    std::string name_;
    std::map<std::string, std::shared_ptr<pack::Pack>> packs_;
    std::map<EntryKey, std::shared_ptr<const Image>> images_;
    std::map<std::string, Table> tables_;
};

} // namespace rocm_ck::host
