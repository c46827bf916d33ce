/* How the functions of kpack.h are exported. */
#ifndef ROCM_KPACK_EXPORT_H
#define ROCM_KPACK_EXPORT_H

#if !defined(_WIN32)
#define KPACK_API __attribute__((visibility("default")))
#elif defined(ROCM_KPACK_EXPORTS)
#define KPACK_API __declspec(dllexport)
#else
#define KPACK_API __declspec(dllimport)
#endif

#endif
