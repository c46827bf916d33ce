// Turns a constexpr list of variants into kernels that describe themselves.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/encoding.hpp>
#include <rocm_ck/kernel_descriptor.hpp>
#include <rocm_ck/variant.hpp>

#include <array>
#include <utility>

namespace rocm_ck::device {

/// A family specialises this for its specs, with a `static constexpr KernelShape kShape` and a
/// `template <int Pass> ROCM_CK_DEVICE static void run(const Parameters&, char* lds)`. Those are
/// what the family's `lower` returns, or else Args. A kernel with tensor maps names that
/// parameter's type `Mapped`.
template <auto Spec>
struct KernelFor;

/// A kernel's `kResident` has the compiler leave registers for so many workgroups on a compute
/// unit, or on AMD for so many waves on a SIMD.
template <class Kernel>
inline constexpr int kResidentOf = 0;
template <class Kernel>
    requires requires { Kernel::kResident; }
inline constexpr int kResidentOf<Kernel> = Kernel::kResident;

template <std::size_t Size>
struct Descriptor {
    detail::DescriptorHeader header;
    char text[Size];
};

/// A variant that is valid nowhere is a mistake, and must not just vanish from every pack. It is a
/// parameter, or Clang's warnings would evaluate each condition many times over.
template <class AnyVariant>
consteval bool isValidSomewhere(const AnyVariant& variant) {
    const TargetSet targets = variant.targets;
    const auto fails = [&](GpuTarget target) { return !variantSpec(variant, target); };
    if (!fails(GpuTarget::cpu) || !targets.all_of(fails))
        return true;
    // Once more with throwing Rules, so that the compiler shows the broken rule.
    typename AnyVariant::SpecType spec{};
    return !targets.is_empty() &&
           variant.specFor(targets.contains(GpuTarget::cpu)
                               ? GpuTarget::cpu
                               : TargetSet::targetAt(std::countr_zero(targets.bits)),
                           spec, Rules{});
}

/// Puts a kernel's name into its symbol, though as numbers. RocmCkNameSymbols.cmake spells it out.
template <std::size_t Size>
struct SymbolName {
    char letters[Size];
};

/// One variant on this target. Being a small type, it keeps the spec out of symbol names.
template <class List, std::size_t Index>
struct Exported {
    static constexpr const auto& kVariant = List::kVariants[Index];
    using Spec = typename std::remove_cvref_t<decltype(kVariant)>::SpecType;
    static constexpr Checked<Spec> kMade = variantSpec(kVariant, kTarget);
    using Kernel = KernelFor<kMade.value>;

    static constexpr auto kName = [] {
        SymbolName<kVariant.name.size() + 1> name{};
        for (std::size_t i = 0; i < kVariant.name.size(); ++i)
            name.letters[i] = kVariant.name[i];
        return name;
    }();

    static consteval auto describe() {
        constexpr EncodedSpec kEncoded = encodeSpec(kMade.value);
        constexpr std::string_view kFamily = Family<Spec>::name;
        constexpr KernelShape kShape = KernelFor<kMade.value>::kShape;
        Descriptor<kFamily.size() + kVariant.name.size() + kEncoded.size> descriptor{
            {detail::kDescriptorVersion, Family<Spec>::contract, operationKey(kMade.value),
             fingerprint(kMade.value), kShape.workgroup_size, kShape.wavefront_size,
             kShape.lds_bytes, kShape.passes, kFamily.size(), kVariant.name.size(), kEncoded.size,
             detail::parameterBytes<Spec>()},
            {}};
        char* next = descriptor.text;
        for (const std::string_view text : {kFamily, kVariant.name})
            for (const char letter : text)
                *next++ = letter;
        for (const std::uint8_t byte : kEncoded.bytes())
            *next++ = static_cast<char>(byte);
        return descriptor;
    }
};

} // namespace rocm_ck::device

// kernel_descriptor.hpp relies on these two names, and on their first template parameters.

template <unsigned long Fingerprint, class Variant>
ROCM_CK_DETAIL_DATA extern constexpr decltype(Variant::describe()) rocm_ck_descriptor =
    Variant::describe();

template <unsigned long Fingerprint, int Pass, auto Name, class Variant, int Threads,
          class Parameters>
ROCM_CK_DETAIL_ENTRY(Threads, rocm_ck::device::kResidentOf<typename Variant::Kernel>)
void rocm_ck_kernel(ROCM_CK_DETAIL_ENTRY_PARAMETER(Parameters) args) {
    using namespace rocm_ck::device;
    using Kernel = KernelFor<Variant::kMade.value>;
    [[maybe_unused]] constexpr int kBytes =
        Kernel::kShape.lds_bytes > 0 ? Kernel::kShape.lds_bytes : 1;
    Kernel::template run<Pass>(args, Kernel::kShape.lds_bytes > 0 ? ROCM_CK_DETAIL_ENTRY_LDS(kBytes)
                                                                  : nullptr);
}

/// The same for a kernel with tensor maps, which mostly has its compute unit to itself.
template <unsigned long Fingerprint, int Pass, auto Name, int Threads, class Variant>
ROCM_CK_DETAIL_MAPPED_ENTRY(
    Threads, rocm_ck::device::larger(rocm_ck::device::kResidentOf<typename Variant::Kernel>, 1))
void rocm_ck_kernel(ROCM_CK_DETAIL_ENTRY_PARAMETER(typename Variant::Kernel::Mapped) args) {
    Variant::Kernel::template run<Pass>(
        args, ROCM_CK_DETAIL_ENTRY_LDS(Variant::Kernel::kShape.lds_bytes));
}

namespace rocm_ck::device {

template <unsigned long Fingerprint, int Pass, class Variant>
void instantiatePass() {
    using Spec = typename Variant::Spec;
    constexpr int kThreads = Variant::Kernel::kShape.workgroup_size;
    if constexpr (Pass == detail::kMappedStepOf<Spec> &&
                  requires { typename Variant::Kernel::Mapped; })
        (void)&rocm_ck_kernel<Fingerprint, Pass, Variant::kName, kThreads, Variant>;
    else
        (void)&rocm_ck_kernel<Fingerprint, Pass, Variant::kName, Variant, kThreads,
                              detail::ParametersOf<Spec, Pass>>;
}

/// Never called: naming the templates is what makes the compiler emit them.
template <class Variant>
void instantiate() {
    static_assert(!Variant::kVariant.name.empty(), "a variant needs a name");
    if constexpr (static_cast<bool>(Variant::kMade)) {
        constexpr unsigned long kFingerprint = fingerprint(Variant::kMade.value);
        (void)&rocm_ck_descriptor<kFingerprint, Variant>;
        []<int... Pass>(std::integer_sequence<int, Pass...>) {
            (instantiatePass<kFingerprint, Pass, Variant>(), ...);
        }(std::make_integer_sequence<int, Variant::Kernel::kShape.passes>{});
    } else {
        static_assert(isValidSomewhere(Variant::kVariant),
                      "a variant is valid on none of its targets");
    }
}

template <class List, std::size_t... Index>
void instantiateAll(std::index_sequence<Index...>) {
    (instantiate<Exported<List, Index>>(), ...);
}

template <class List>
consteval bool hasDistinctNames() {
    for (const auto& a : List::kVariants)
        for (const auto& b : List::kVariants)
            if (&a < &b && a.name == b.name && variantSpec(a, kTarget) && variantSpec(b, kTarget))
                return false;
    return true;
}

} // namespace rocm_ck::device

/// Builds each variant of a constexpr array that is valid on the target. Use it outside namespaces.
#define ROCM_CK_EXPORT_VARIANTS(list)                                                              \
    struct rocm_ck_##list {                                                                        \
        static constexpr const auto& kVariants = ::list;                                           \
        __attribute__((used)) static void instantiate() {                                          \
            rocm_ck::device::instantiateAll<rocm_ck_##list>(                                       \
                std::make_index_sequence<std::size(list)>{});                                      \
        }                                                                                          \
    };                                                                                             \
    static_assert(rocm_ck::device::hasDistinctNames<rocm_ck_##list>(),                             \
                  "two variants for one target have the same name")
