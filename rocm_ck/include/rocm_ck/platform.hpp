// The schema's only compiler-specific code.
#pragma once

#if defined(_MSC_VER) && !defined(__clang__)
#define ROCM_CK_UNREACHABLE() __assume(false)
#define ROCM_CK_COLD
#define ROCM_CK_LAYOUT(version)
#else
#define ROCM_CK_UNREACHABLE() __builtin_unreachable()
/// Keeps the building of error messages out of the launch path.
#define ROCM_CK_COLD __attribute__((cold, noinline))
/// For a class that has grown. It keeps the linker from mixing its inline functions with those of
/// a library that was built with earlier headers.
#define ROCM_CK_LAYOUT(version) __attribute__((abi_tag(#version)))
#endif
