// A way of keeping one translation unit's code for several GPUs together. Each kind is one file.
#pragma once

#include "base/target_id.hpp"
#include "object/bundle.hpp"

#include <functional>

namespace rocm_ck::host {

using ByteSink = std::function<void(Bytes)>;

class BundleKind {
public:
    enum class Runtime : std::uint8_t { Hip, Cuda };

    /// Where compilers put it. Windows linkers cut these names to eight characters.
    struct Convention {
        Runtime runtime = Runtime::Hip;
        std::vector<std::string_view> code_sections;
        std::string_view wrapper_section;
        std::uint32_t wrapper_magic = 0;
        std::uint32_t last_wrapper_version = 1;
        std::uint64_t alignment = 1; ///< the most that a bundle has use for
    };

    BundleKind(const BundleKind&) = delete;
    BundleKind& operator=(const BundleKind&) = delete;
    virtual ~BundleKind() = default;

    const Convention& convention() const { return convention_; }

    virtual bool begins(Bytes head) const = 0;
    /// The bundles in a range of a file, with zeros between them.
    virtual std::vector<Bundle> scan(const File& file, std::uint64_t offset,
                                     std::uint64_t size) const = 0;
    /// The code object in an entry's bytes, as BundleReader gives them.
    virtual Buffer codeObject(Buffer entry) const { return entry; }
    /// Writes a bundle with only these entries, which whatever read `bundle` can read.
    virtual void write(const File& file, const Bundle& bundle, const std::vector<BundleEntry>& kept,
                       const ByteSink& out) const = 0;

    /// The part that holds a target's code. Nothing for a target that this kind does not know.
    virtual std::optional<std::string> partOf(std::string_view target) const = 0;
    /// Those of one bundle's targets that the runtime may load on a GPU.
    virtual std::vector<std::string> usedBy(const std::vector<std::string>& targets,
                                            const TargetId& gpu) const = 0;

protected:
    explicit BundleKind(Convention convention) : convention_(std::move(convention)) {}

private:
    Convention convention_;
};

const BundleKind& hipBundles();
const BundleKind& cudaBundles();

/// In the order in which a file's units are numbered.
inline std::vector<const BundleKind*> bundleKinds() { return {&hipBundles(), &cudaBundles()}; }

} // namespace rocm_ck::host
