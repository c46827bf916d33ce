// Debug-only checks that abort. librocm_ck makes its own checks at launch, in every build.
#pragma once

#include <rocm_ck/args.hpp>

#include <cstdio>
#include <cstdlib>

namespace rocm_ck {
namespace detail {

#ifdef NDEBUG
inline constexpr bool kDebugChecks = false;
#else
inline constexpr bool kDebugChecks = true;
#endif

inline void abortIfNull(const Args& args, const char* name, int slot) {
    if (at(args.tensors, slot).ptr != nullptr)
        return;
    std::fprintf(stderr, "rocm_ck: tensor \"%s\" (slot %d) has null pointer\n", name, slot);
    std::abort();
}

} // namespace detail

template <class Spec>
void validate(const Args& args, const Spec& spec) {
    for (int i = 0; detail::kDebugChecks && i < spec.num_physical_tensors; ++i) {
        const auto& tensor = detail::at(spec.physical_tensors, i);
        detail::abortIfNull(args, tensor.name.data, tensor.args_slot);
    }
}

} // namespace rocm_ck
