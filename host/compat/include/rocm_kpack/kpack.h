/* The C API of AMD's rocm-kpack runtime, as implemented by rocm_ck's librocm_kpack.so.0.
 * docs/format.md describes how it searches, and the environment variables that it reads. */
#ifndef ROCM_KPACK_H
#define ROCM_KPACK_H

#include "kpack_export.h"
#include "kpack_types.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Everything is thread-safe, except that closing or destroying needs the handle to itself.
 * Functions without a result accept null. */

KPACK_API kpack_error_t kpack_open(const char* path, kpack_archive_t* archive);
KPACK_API void kpack_close(kpack_archive_t archive);

/* Strings live until the archive is closed. Names come sorted bytewise. */
KPACK_API kpack_error_t kpack_get_architecture_count(kpack_archive_t archive, size_t* count);
KPACK_API kpack_error_t kpack_get_architecture(kpack_archive_t archive, size_t index,
                                               const char** arch);
KPACK_API kpack_error_t kpack_get_binary_count(kpack_archive_t archive, size_t* count);
KPACK_API kpack_error_t kpack_get_binary(kpack_archive_t archive, size_t index,
                                         const char** binary);

/* Matches exactly. The caller owns the bytes, which outlive the archive. */
KPACK_API kpack_error_t kpack_get_kernel(kpack_archive_t archive, const char* binary_name,
                                         const char* arch, void** kernel_data, size_t* kernel_size);
KPACK_API void kpack_free_kernel(void* kernel_data);

/* Return false to stop. */
typedef bool (*kpack_arch_callback_t)(const char* arch, void* user_data);
KPACK_API kpack_error_t kpack_enumerate_architectures(const char* archive_path,
                                                      kpack_arch_callback_t callback,
                                                      void* user_data);

/* A cache keeps archives open. It reads the environment when it is created. */
KPACK_API kpack_error_t kpack_cache_create(kpack_cache_t* cache);
KPACK_API void kpack_cache_destroy(kpack_cache_t cache);

/* Finds the code of a split binary from its marker, for the first of `arch_list` that has any. */
KPACK_API kpack_error_t kpack_load_code_object(kpack_cache_t cache, const void* hipk_metadata,
                                               const char* binary_path, uint32_t co_index,
                                               const char* const* arch_list, size_t arch_count,
                                               void** code_object_out,
                                               size_t* code_object_size_out);
KPACK_API void kpack_free_code_object(void* code_object);

/* The file that is mapped at an address. `offset_out` may be null. */
KPACK_API kpack_error_t kpack_discover_binary_path(const void* address_in_binary, char* path_out,
                                                   size_t path_out_size, size_t* offset_out);

#ifdef __cplusplus
}
#endif

#endif
