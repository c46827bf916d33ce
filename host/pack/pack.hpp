// An open pack: objects by name and target. It knows nothing of what the objects hold.
#pragma once

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "pack/format.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host::pack {

struct Entry {
    std::string name;
    std::string target;
    std::uint64_t size = 0;
    Location location;         ///< in a pack with an index
    std::uint64_t ordinal = 0; ///< in one without
    Streams streams = {};      ///< in a compact pack of version 2
};

/// What was filed under a secondary key. `name` and `target` are empty if it belongs to no entry.
struct KeyRecord {
    std::string key;
    std::string name;
    std::string target;
    std::string value;
};

/// Every method is thread-safe, and throws PackError rather than give a wrong answer.
class Pack {
public:
    enum class Kind : std::uint8_t {
        Default, ///< kpack v1 with our index
        Compact,
        Foreign, ///< kpack v1 from another writer: no index, no checksums
    };

    static std::unique_ptr<Pack> open(const std::string& path);

    virtual ~Pack() = default;
    Pack(const Pack&) = delete;
    Pack& operator=(const Pack&) = delete;

    const File& file() const { return file_; }
    const std::string& path() const { return file_.path(); }

    virtual Kind kind() const = 0;
    virtual const std::vector<std::string>& targets() const = 0;
    /// The entries of one name, by target.
    virtual std::vector<Entry> find(std::string_view name) const = 0;
    /// All entries, by name and then target.
    virtual std::vector<Entry> entries() const = 0;
    virtual Buffer read(const Entry& entry) const = 0;
    /// About how much of the file the entry takes, if the index tells.
    virtual std::optional<std::uint64_t> storedSize(const Entry&) const { return std::nullopt; }
    virtual std::vector<KeyRecord> findKey(Bytes key) const = 0;
    virtual std::vector<KeyRecord> keys() const = 0;
    /// Checks the bytes that reading every entry would not. Takes time in proportion to the file.
    virtual void verifyLayout() const = 0;

    std::optional<Entry> find(std::string_view name, std::string_view target) const;

protected:
    explicit Pack(File file) : file_(std::move(file)) {}

private:
    File file_;
};

/// Runs `read`, and blames malformed bytes on one part of a pack.
template <class Read>
decltype(auto) readingPart(PackError::Part part, const std::string& path, Read&& read) {
    try {
        return read();
    } catch (const Malformed& error) {
        throw PackError(part, path, error.what());
    }
}

/// The same for one entry's object, which the message names.
template <class Read>
Buffer readingEntry(const std::string& path, const Entry& entry, Read&& read) {
    try {
        return read();
    } catch (const Malformed& error) {
        throw PackError(PackError::Part::Object, path,
                        cat("entry '", entry.name, "' for ", entry.target, ": ", error.what()));
    }
}

Root readRoot(const File& file, const Header& header);
/// What `gather` appends, which must be as many as the root says, by name.
std::vector<Entry> listEntries(const std::string& path, const Root& root,
                               const std::function<void(std::vector<Entry>&)>& gather);
void verifyBody(const File& file, const Header& header);

std::unique_ptr<Pack> openCompact(File file, const Header& header);
std::unique_ptr<Pack> openIndexed(File file, const Header& header);
std::unique_ptr<Pack> openForeign(File file, std::uint64_t toc_offset);

} // namespace rocm_ck::host::pack
