// One file with device code, whatever its vendor and format: all that trees, wheels and packages
// know of it. A unit is a translation unit's code, a target names one variant of that code, and a
// part is the set of targets that share a pack.
#pragma once

#include "base/target_id.hpp"
#include "object/code_sections.hpp"
#include "object/pack_inputs.hpp"

#include <optional>
#include <set>

namespace rocm_ck::host {

class FileFormat;

/// What a file's headers say. Its device code is not read.
struct FileKind {
    enum class Role : std::uint8_t {
        Other,    ///< no device code that this layer knows of; a lone code object is also this
        Fat,      ///< an executable or shared library, which can be split or pruned
        Split,    ///< a host file
        Unlinked, ///< an object file or a static library, which can only be pruned
        Bundles,  ///< an offload bundle or a .fatbin on its own, which can only be pruned
    };

    Role role = Role::Other;
    bool windows = false;  ///< there is no shim for such a file
    std::string machine;   ///< of a Fat or Split file: x86_64, aarch64, or a number
    bool has_hip = false;  ///< the vendors of its code
    bool has_cuda = false; ///< once split, such a file runs only with the shim
};

/// Malformed if the file has the magic number of a known format, and damaged headers.
FileKind recognise(const File& file);

struct HostFileOptions {
    std::string marker;          ///< stored as it is
    std::string shim;            ///< the library to link in, if any; not used for Windows
    bool drop_signature = false; ///< without this, a signed file is refused
};

struct KeptTargets {
    std::vector<TargetId> gpus;
    bool spirv = false; ///< even where every GPU has machine code

    /// From a list that commas, semicolons or spaces separate.
    static KeptTargets parse(std::string_view list);
};

struct PruneOptions {
    KeptTargets keep;
    /// Whether a GPU that this file has no code for is an error. In a tree, another file may have.
    bool require_each = true;
    bool drop_signature = false;
};

/// The targets of each unit's code, by the unit's number.
using UnitTargets = std::vector<std::vector<std::string>>;

class FatFile {
public:
    /// For the roles Fat, Unlinked and Bundles. Malformed, with the cause, unless the device code
    /// can be moved safely.
    explicit FatFile(const std::string& path);
    ~FatFile();

    const File& file() const { return file_; }
    const FileKind& kind() const { return kind_; }
    UnitTargets targets() const;
    /// Where a unit's code lies in the file.
    FileRange rangeOf(std::size_t unit) const;

    /// What goes into the packs for one unit: an item for each of its targets. They outlive this
    /// object. The host file asks for them by a name that ends in `#` and the unit's number.
    std::vector<pack::Item> items(std::size_t unit, const std::string& name,
                                  const ItemMaker& maker) const;

    /// Malformed, with the cause, if this file can be pruned but not split.
    void requireSplittable() const;
    /// The longest marker that is sure to fit in place of the code.
    std::uint64_t markerCapacity() const;
    /// Writes the host file, and reads it back.
    void writeHost(const HostFileOptions& options, const std::string& path) const;
    /// Writes the copy, and reads it back. Returns the targets of the code that is left.
    std::set<std::string> writePruned(const PruneOptions& options, const std::string& path) const;

private:
    File file_;
    FileKind kind_;
    std::unique_ptr<FileFormat> format_;
};

/// Nothing unless it is a host file, of ours or of AMD's. Zeros may follow the marker.
std::optional<std::string> readMarker(const File& file);
/// Changes a host file in place. The new marker may be no longer than the old one.
void replaceMarker(const std::string& path, Bytes marker);

/// A processor such as gfx942, gfx11-generic or sm_90; `amdgcnspirv`; `ptx`; or `other`.
std::string partOf(std::string_view target);
bool isPartName(std::string_view name);
/// Whether the shim maps this part's objects, and so needs them stored without compression.
bool isMappedPart(std::string_view part);
/// Those of one unit's targets that the runtime may load on a GPU, in any setting that is left
/// open.
std::vector<std::string> targetsUsedBy(const std::vector<std::string>& targets,
                                       const TargetId& gpu);
/// The parts that a GPU loads code from: none if no unit has code that runs there.
std::set<std::string> partsFor(const TargetId& gpu, const UnitTargets& units);

} // namespace rocm_ck::host
