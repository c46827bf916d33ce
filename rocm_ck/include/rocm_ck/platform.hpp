// The schema's only compiler-specific code.
#pragma once

#if defined(_MSC_VER) && !defined(__clang__)
#define ROCM_CK_UNREACHABLE() __assume(false)
#define ROCM_CK_COLD
#else
#define ROCM_CK_UNREACHABLE() __builtin_unreachable()
/// Keeps the building of error messages out of the launch path.
#define ROCM_CK_COLD __attribute__((cold, noinline))
#endif
