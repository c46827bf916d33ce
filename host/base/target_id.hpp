// Target IDs: a processor, then any number of `:feature+` or `:feature-`.
#pragma once

#include <rocm_ck/target_table.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace rocm_ck::host {

/// The parts of sm_NN, sm_NNf and sm_NNa.
struct SmVersion {
    enum class Scope : std::uint8_t { Portable, Family, Exact };

    int number = 0; ///< the compute capability, times ten
    Scope scope = Scope::Portable;

    static std::optional<SmVersion> parse(std::string_view processor);
    bool operator==(const SmVersion&) const = default;
};

/// Processors are strings, so that one which the target table lacks still matches its own code.
struct TargetId {
    std::string processor;
    std::map<std::string, bool> features; ///< one that is absent means "any"

    /// As people paste them: with a triple in front, in any case and order, with space around.
    /// Throws the cause if it is malformed, or pins a feature that the processor does not have.
    static TargetId parse(std::string_view text);
    /// For IDs from packs and runtimes, which may know of features that this build does not.
    static std::optional<TargetId> tryParse(std::string_view text);

    std::string str() const;
    /// Null for a processor that this build has never heard of.
    const TargetInfo* info() const;
    /// Empty if there is none.
    std::string_view generic() const;
    bool isGeneric() const { return processor.ends_with("-generic"); }
    bool isNvidia() const { return processor.starts_with("sm_"); }

    bool operator==(const TargetId&) const = default;
};

/// How well code built for one ID suits a device.
struct Fit {
    enum class Kind : std::uint8_t { OtherProcessor, OtherFeatures, Runs };

    Kind kind = Kind::OtherProcessor;
    bool generic = false;
    int confirmed = 0; ///< features that the code pins and the device has
    int assumed = 0;   ///< features that the code pins and the device's ID leaves open

    bool runs() const { return kind == Kind::Runs; }
    /// Lower is better: own processor before generic, certain before assumed, then more specific.
    auto rank() const { return std::tuple(generic, assumed, -confirmed); }
};

Fit fitOf(const TargetId& code, const TargetId& device);

} // namespace rocm_ck::host
