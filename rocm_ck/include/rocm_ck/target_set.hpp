// A set of targets that can be a template argument.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/gpu_target.hpp>
#include <rocm_ck/rules.hpp>
#include <rocm_ck/target_table.hpp>

#include <bit>
#include <cstdint>

namespace rocm_ck {
namespace detail {

template <class Predicate>
constexpr std::uint64_t targetBits(Predicate matches) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kTargets.size(); ++i)
        if (matches(kTargets[i]))
            bits |= std::uint64_t{1} << i;
    return bits;
}

// Constants, because scanning the table in every makeSpec() would slow compilation down.
inline constexpr std::uint64_t kProcessorBits =
    targetBits([](const TargetInfo& info) { return info.isAmdProcessor(); });
inline constexpr std::uint64_t kCdnaBits =
    targetBits([](const TargetInfo& info) { return info.family == ArchFamily::CDNA; });
inline constexpr std::uint64_t kRdnaBits =
    targetBits([](const TargetInfo& info) { return info.family == ArchFamily::RDNA; });
inline constexpr std::uint64_t kMfmaBits =
    targetBits([](const TargetInfo& info) { return info.matrix == Matrix::Mfma; });
/// The processors that AMD's headers have too.
inline constexpr std::uint64_t kAmdSchemaBits =
    (std::uint64_t{2} << static_cast<int>(GpuTarget::gfx1151)) - 1;

} // namespace detail

struct TargetSet {
    std::uint64_t bits = 0;
    std::uint64_t implied = 0; ///< the members that named() leaves out

    static constexpr int kNumTargets = static_cast<int>(GpuTarget::_count);
    static_assert(kNumTargets < 64, "a target is one bit");

    constexpr TargetSet() = default;
    constexpr TargetSet(GpuTarget target) : bits(std::uint64_t{1} << bitIndex(target)) {}

    static constexpr int bitIndex(GpuTarget target) {
        if (target >= GpuTarget::_count)
            Rules{}.reject("TargetSet: GpuTarget is out of range");
        return static_cast<int>(target);
    }
    static constexpr GpuTarget targetAt(int index) {
        if (index < 0 || index >= kNumTargets)
            Rules{}.reject("TargetSet: bit index is out of range");
        return static_cast<GpuTarget>(index);
    }

    // Clang needs member templates defined before the members that use them.
    template <class... More>
    static constexpr TargetSet only(GpuTarget first, More... more) {
        return (TargetSet(first) | ... | TargetSet(more));
    }

    /// In ascending order, stopping at the first false.
    template <class Predicate>
    constexpr bool all_of(Predicate&& holds) const {
        for (std::uint64_t rest = bits; rest != 0; rest &= rest - 1)
            if (!holds(targetAt(std::countr_zero(rest))))
                return false;
        return true;
    }

    /// Every row of the table: processors, generic targets and `cpu`.
    static constexpr TargetSet anywhere() {
        return fromBits((std::uint64_t{1} << kNumTargets) - 1);
    }
    /// Every AMD processor.
    static constexpr TargetSet all() { return processors(detail::kProcessorBits); }
    /// The processors with MFMA. That leaves out gfx1250, whose waves and tiles differ.
    static constexpr TargetSet cdna() { return processors(detail::kMfmaBits); }
    static constexpr TargetSet rdna() { return processors(detail::kRdnaBits); }

    static constexpr TargetSet family_gfx9() { return family_gfx94() | GpuTarget::gfx90a; }
    static constexpr TargetSet family_gfx94() { return only(GpuTarget::gfx942, GpuTarget::gfx950); }
    static constexpr TargetSet family_gfx11() {
        return only(GpuTarget::gfx1100, GpuTarget::gfx1101, GpuTarget::gfx1102) | family_gfx115();
    }
    static constexpr TargetSet family_gfx115() {
        return only(GpuTarget::gfx1150, GpuTarget::gfx1151);
    }
    static constexpr TargetSet family_gfx12() {
        return only(GpuTarget::gfx1200, GpuTarget::gfx1201);
    }

    constexpr TargetSet excluding(GpuTarget target) const { return minus(target); }
    constexpr TargetSet union_with(TargetSet other) const {
        return fromBits(bits | other.bits, ~(spelledOut() | other.spelledOut()));
    }
    constexpr TargetSet intersect_with(TargetSet other) const {
        return fromBits(bits & other.bits, implied & other.implied);
    }
    constexpr TargetSet minus(TargetSet other) const {
        return fromBits(bits & ~other.bits, implied);
    }

    /// The members that a spec for this set must suit. all(), cdna() and rdna() hold more than
    /// AMD's do, and a program that takes gfx90a out of cdna() has never heard of gfx908. So those
    /// additions count only if they were named, or if none of AMD's processors is left.
    constexpr TargetSet named() const {
        return fromBits((bits & detail::kAmdSchemaBits) != 0 ? spelledOut() : bits);
    }

    friend constexpr TargetSet operator|(TargetSet a, TargetSet b) { return a.union_with(b); }
    friend constexpr TargetSet operator&(TargetSet a, TargetSet b) { return a.intersect_with(b); }
    friend constexpr TargetSet operator-(TargetSet a, TargetSet b) { return a.minus(b); }
    friend constexpr bool operator==(TargetSet a, TargetSet b) { return a.bits == b.bits; }

    constexpr bool contains(GpuTarget target) const { return (bits >> bitIndex(target) & 1) != 0; }
    constexpr bool is_empty() const { return bits == 0; }
    constexpr bool is_single_target() const { return count() == 1; }
    constexpr bool is_all_cdna() const { return bits != 0 && (bits & ~detail::kCdnaBits) == 0; }
    constexpr bool is_all_rdna() const { return bits != 0 && (bits & ~detail::kRdnaBits) == 0; }
    constexpr int count() const { return std::popcount(bits); }

    /// Like contains(), but a generic target also counts when all of its processors do.
    constexpr bool covers(GpuTarget target) const {
        const std::uint64_t members = detail::targetBits(
            [&](const TargetInfo& info) { return info.generic == gpuTargetName(target); });
        return contains(target) || (members != 0 && (members & ~bits) == 0);
    }

    constexpr GpuTarget single_target() const {
        if (!is_single_target())
            Rules{}.reject("single_target() requires exactly one target");
        return targetAt(std::countr_zero(bits));
    }

    constexpr int wavefront_size() const { return wavefront_size(Rules{}); }

    /// Returns 0 after a rejection. `cpu` takes the width of the other members.
    constexpr int wavefront_size(Rules rules) const {
        if (is_empty()) {
            rules.reject("wavefront_size() called on empty TargetSet");
            return 0;
        }
        const TargetSet gpus = named().excluding(GpuTarget::cpu);
        const GpuTarget first = targetAt(std::countr_zero(gpus.is_empty() ? bits : gpus.bits));
        const int width = targetInfo(first).wavefront_size;
        const bool shared = gpus.all_of([&](GpuTarget target) {
            return targetInfo(target).wavefront_size == width ||
                   rules.reject("wavefront_size() requires all targets to share one width", first,
                                " has ", width, " lanes, ", target, " has ",
                                targetInfo(target).wavefront_size);
        });
        return shared ? width : 0;
    }

    template <class Function>
    constexpr void for_each(Function&& function) const {
        all_of([&](GpuTarget target) {
            function(target);
            return true;
        });
    }

private:
    static constexpr TargetSet fromBits(std::uint64_t value, std::uint64_t implied_bits = 0) {
        TargetSet set;
        set.bits = value;
        set.implied = value & implied_bits;
        return set;
    }

    static constexpr TargetSet processors(std::uint64_t kind) {
        return fromBits(detail::kProcessorBits & kind, ~detail::kAmdSchemaBits);
    }

    constexpr std::uint64_t spelledOut() const { return bits & ~implied; }
};

} // namespace rocm_ck
