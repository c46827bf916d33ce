// Turns the files that users name into items for the pack writer.
#pragma once

#include "object/bundle_kind.hpp"
#include "pack/writer.hpp"

#include <memory>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct InputOptions {
    bool strip_debug = false;
    bool index_kernels = true; ///< the loader needs this; HIP, which asks by entry name, does not
};

struct InputFile {
    std::string path;
    std::string name; ///< without the extension; under a directory, the relative path
};

/// Expands directories, leaving out hidden files.
std::vector<InputFile> listInputFiles(const std::vector<std::string>& paths);

/// Whether it begins like something that `pack` takes.
bool isPackInput(const File& file);

/// Makes items that open their files only while they load, so that any number can wait.
class ItemMaker {
public:
    explicit ItemMaker(InputOptions options) : options_(options) {}

    /// A code object, bundles, or a host binary or archive with bundles in it. With several
    /// bundles, names end in `#` and the bundle's number; those from a host's file always do.
    std::vector<pack::Item> fromFile(const InputFile& input) const;
    std::vector<pack::Item> fromBundle(const std::string& path, const Bundle& bundle,
                                       const std::string& name,
                                       const BundleKind& kind = hipBundles()) const;

private:
    InputOptions options_;
    std::shared_ptr<BundleReader> reader_ = std::make_shared<BundleReader>();
};

} // namespace rocm_ck::host
