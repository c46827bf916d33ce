// Gathers the device code of binaries into one pack for each part, and says what their markers
// hold.
#pragma once

#include "split/marker_writer.hpp"
#include "split/split_options.hpp"
#include "split/staging.hpp"

namespace rocm_ck::host {

/// A pack's name is a stem, such as .kpack/sdk, then `_`, its part and `.kpack`.
std::string packName(std::string_view stem, std::string_view part);
/// BUILD/PATH, which tells one build's entries from another's.
std::string nameWithBuild(std::uint64_t build, std::string_view path);

class DevicePacks {
public:
    /// By unit, the objects for each of its targets.
    using Units = std::vector<std::vector<pack::Item>>;

    explicit DevicePacks(const SplitOptions& options) : options_(options) {}

    /// Entries are numbered by unit, as wrappers are, whatever targets each unit has. Returns the
    /// binary's number.
    std::size_t add(const std::string& stem, const std::string& name, Units units);
    /// Call it once, when all have been added. The packs as members that are yet to be written.
    std::vector<Member> plan();
    /// Stages the planned packs, and reads every object back. With `debug_pack`, sets debug
    /// information aside there; its summary then comes last.
    std::vector<pack::PackSummary> write(std::vector<Member>& planned, Staging& staging,
                                         const std::string& debug_pack);

    /// Once the packs are written. `stems` is the binary's stem as seen from each of its names.
    MarkerContents markerOf(std::size_t binary, const std::set<std::string>& stems) const;

private:
    struct Binary {
        std::string stem;
        std::string name;
        Units units;
        std::set<std::string> parts;
        std::size_t first_item = 0;
    };

    std::string partFor(std::string_view target) const;
    void addItem(const Binary& binary, pack::Item item);
    void addAliases();
    void readBack(const std::vector<pack::Output>& outputs) const;

    const SplitOptions& options_;
    std::vector<Binary> binaries_;
    std::vector<std::pair<std::string, std::string>> packs_; ///< the stem and part of each
    std::vector<pack::Item> items_;
    std::vector<RecordedObject> recorded_; ///< by item
};

} // namespace rocm_ck::host
