// What the writer asks of each format.
#pragma once

#include "base/hash.hpp"
#include "base/output_file.hpp"
#include "pack/format.hpp"
#include "pack/writer.hpp"

#include <functional>
#include <memory>

namespace rocm_ck::host::pack {

/// A pack's bytes as they are appended, between the header and the checksums that come last.
class PackFile {
public:
    explicit PackFile(const std::string& path) : file_(path) { file_.padTo(kBodyOffset); }

    std::uint64_t size() const { return file_.size(); }
    void append(Bytes bytes);
    Frame appendFrame(Bytes stored, std::uint64_t size);
    /// Returns a header that lacks only what finish() adds.
    Header appendRoot(const Root& root, std::uint32_t version);
    void finish(Header header, std::uint64_t frames);

    OutputFile& output() { return file_; }

private:
    OutputFile file_;
    StreamHash body_;
};

/// One pack in the making.
class PackBuilder {
public:
    /// Adds the object to the pack. Entries must be added by name, then target, one at a time.
    using Adder = std::function<void(const Item& item, const std::vector<SecondaryKey>& keys)>;
    /// Is told of bytes of objects that are done with.
    using Progress = std::function<void(std::uint64_t bytes)>;

    virtual ~PackBuilder() = default;

    /// Does what can be done for several objects at once.
    virtual Adder prepare(Bytes object, const ContentHash& hash) = 0;
    /// Completes the file, which appears only on commit().
    virtual PackSummary finish() = 0;
    virtual void commit() = 0;
};

/// `options.threads` is not 0.
std::unique_ptr<PackBuilder> buildDefaultPack(const Output& output, const WriteOptions& options,
                                              PackBuilder::Progress progress);
std::unique_ptr<PackBuilder> buildCompactPack(const Output& output, const WriteOptions& options,
                                              PackBuilder::Progress progress);

} // namespace rocm_ck::host::pack
