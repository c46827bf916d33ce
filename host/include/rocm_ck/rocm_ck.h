/* librocm_ck's C API: list, query, load and launch kernels. docs/runtime.md explains it.
 *
 * Every function is thread-safe. None throws, aborts, prints or writes a file. After any status but
 * ROCM_CK_OK, rocm_ck_last_message() gives the values and the remedy. */
#ifndef ROCM_CK_H
#define ROCM_CK_H

#include <rocm_ck/status.h>

#include <stddef.h>
#include <stdint.h>

#define ROCM_CK_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

ROCM_CK_API const char* rocm_ck_version(void);
/* The permanent name of a status, such as "no_pack". */
ROCM_CK_API const char* rocm_ck_status_name(rocm_ck_status status);
/* About this thread's latest failure. Valid until its next one. */
ROCM_CK_API const char* rocm_ck_last_message(void);

/* Records: rows of named text fields. Later releases may add fields. */

typedef struct rocm_ck_records rocm_ck_records;

ROCM_CK_API size_t rocm_ck_records_count(const rocm_ck_records* records);
/* "" if there is no such row or field. Valid until the records are freed. */
ROCM_CK_API const char* rocm_ck_records_get(const rocm_ck_records* records, size_t row,
                                            const char* field);
ROCM_CK_API void rocm_ck_records_free(rocm_ck_records* records);

/* Devices. */

enum { ROCM_CK_BACKEND_CPU = 0, ROCM_CK_BACKEND_HIP = 1, ROCM_CK_BACKEND_CUDA = 2 };

typedef struct rocm_ck_device {
    int32_t backend;
    int32_t ordinal;
} rocm_ck_device;

/* The GPUs, then the CPU, without starting a runtime. Fields: device, backend, target, provisional.
 */
ROCM_CK_API rocm_ck_status rocm_ck_list_devices(rocm_ck_records** out_devices);
/* Reads "cpu", "hip:N" or "cuda:N". */
ROCM_CK_API rocm_ck_status rocm_ck_parse_device(const char* text, rocm_ck_device* out_device);

/* Device memory, for programs that include no GPU header. Copies wait until they are done. */
ROCM_CK_API rocm_ck_status rocm_ck_allocate(rocm_ck_device device, size_t size, void** out_memory);
ROCM_CK_API rocm_ck_status rocm_ck_free(rocm_ck_device device, void* memory);
ROCM_CK_API rocm_ck_status rocm_ck_upload(rocm_ck_device device, void* to, const void* from,
                                          size_t size);
ROCM_CK_API rocm_ck_status rocm_ck_download(rocm_ck_device device, void* to, const void* from,
                                            size_t size);
ROCM_CK_API rocm_ck_status rocm_ck_synchronize(rocm_ck_device device, void* stream);

/* Catalogs: the kernels in a set of directories. */

typedef struct rocm_ck_catalog rocm_ck_catalog;
typedef struct rocm_ck_family rocm_ck_family; /* see family.h */

/* Zero it first: null means the default. */
typedef struct rocm_ck_catalog_options {
    const char* name;               /* sees only NAME_PROCESSOR.kpack; by default, every pack */
    const char* package;            /* answers cite PACKAGE-PROCESSOR; by default "rocm-ck" */
    const char* const* directories; /* null-terminated; searched after ROCM_CK_PATH */
    const rocm_ck_family* const* families; /* null-terminated; added to the built-in ones */
} rocm_ck_catalog_options;

/* `options` may be null. Reads nothing yet. */
ROCM_CK_API rocm_ck_status rocm_ck_open(const rocm_ck_catalog_options* options,
                                        rocm_ck_catalog** out_catalog);
/* Ends the catalog and its kernel handles. Unloads nothing, so it is safe during stream capture. */
ROCM_CK_API void rocm_ck_close(rocm_ck_catalog* catalog);
/* Unloads the modules that no other open catalog uses. None of this catalog's kernels may be
 * running, being launched, or part of a graph that will run again. Its kernel handles stay safe to
 * pass, and report ROCM_CK_RELEASED until they are loaded again. */
ROCM_CK_API rocm_ck_status rocm_ck_release(rocm_ck_catalog* catalog);

/* The directories searched, in order. Field: path. */
ROCM_CK_API rocm_ck_status rocm_ck_list_directories(rocm_ck_catalog* catalog,
                                                    rocm_ck_records** out_directories);
/* Everything installed, for every target. Fields: name, family, code_target, pack, entry, reason,
 * message, fingerprint, operation_key, encoding (hexadecimal) and spec (JSON). A pack that cannot
 * be read is a row with only pack, reason and message. */
ROCM_CK_API rocm_ck_status rocm_ck_list_kernels(rocm_ck_catalog* catalog,
                                                rocm_ck_records** out_kernels);

enum { ROCM_CK_PROBLEM_VALUES = 16 };

/* Zero it first, then set `name` or `operation_key`. */
typedef struct rocm_ck_request {
    const char* name;   /* of a kernel, or of an entry in a pack */
    const char* family; /* for messages: its name, or "NAME: key=value, key=value" */
    uint64_t operation_key;
    uint64_t fingerprint;    /* 0 takes any kernel for the operation */
    const int64_t* problem;  /* the family's sizes, such as M, N, K; null takes any kernel */
    size_t problem_size;     /* at most ROCM_CK_PROBLEM_VALUES; the others count as 0 */
    int64_t workspace_limit; /* the bytes of workspace that a kernel chosen for you may need */
} rocm_ck_request;

/* Returns what rocm_ck_load() would, without starting a runtime. `where` is a device or a target
 * ID. `out_answer` may be null; it gets one row whatever the status, with the fields reason,
 * message, provisional, target, kernel, code_target, pack and package. */
ROCM_CK_API rocm_ck_status rocm_ck_query(rocm_ck_catalog* catalog, const char* where,
                                         const rocm_ck_request* request,
                                         rocm_ck_records** out_answer);

/* The first GPU that can serve the request, or the CPU if there is no GPU. Starts the runtime. */
ROCM_CK_API rocm_ck_status rocm_ck_best_device(rocm_ck_catalog* catalog,
                                               const rocm_ck_request* request,
                                               rocm_ck_device* out_device);

/* Kernels. A handle belongs to one device, and lives as long as its catalog. */

typedef struct rocm_ck_kernel rocm_ck_kernel;

/* Chooses the best kernel and loads its module if need be. Repeating a request is cheap. */
ROCM_CK_API rocm_ck_status rocm_ck_load(rocm_ck_catalog* catalog, rocm_ck_device device,
                                        const rocm_ck_request* request,
                                        rocm_ck_kernel** out_kernel);
/* Loads every kernel that the request could choose for any problem: call it before a capture. */
ROCM_CK_API rocm_ck_status rocm_ck_preload(rocm_ck_catalog* catalog, rocm_ck_device device,
                                           const rocm_ck_request* request);

ROCM_CK_API const char* rocm_ck_kernel_name(const rocm_ck_kernel* kernel);
/* 0 for a kernel without a schema. */
ROCM_CK_API uint64_t rocm_ck_kernel_operation_key(const rocm_ck_kernel* kernel);
/* The bytes that a schema kernel needs behind Args::workspace_ptr for a problem. */
ROCM_CK_API rocm_ck_status rocm_ck_workspace_size(const rocm_ck_kernel* kernel,
                                                  const int64_t* problem, size_t problem_size,
                                                  int64_t* out_bytes);

/* The layout of rocm_ck::Args. */
typedef struct rocm_ck_args {
    struct {
        const void* ptr;
        int32_t lengths[6];
        int64_t strides[6];
    } tensors[20];
    union {
        float f32;
        int32_t i32;
        uint32_t u32;
        double f64;
        int64_t i64;
        uint64_t u64;
    } scalars[16];
    int32_t batch_count;
    int64_t batch_strides[20];
    void* workspace_ptr;
} rocm_ck_args;

/* Checks the arguments of a schema kernel and queues it on `stream`: a hipStream_t, a
 * cudaStream_t or null. `scalar_types` is null or a rocm_ck::ScalarTypes. On the CPU, returns when
 * the kernel is done. */
ROCM_CK_API rocm_ck_status rocm_ck_launch(const rocm_ck_kernel* kernel, const rocm_ck_args* args,
                                          const uint8_t* scalar_types, void* stream);

typedef struct rocm_ck_launch_shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_lds_bytes;
} rocm_ck_launch_shape;

typedef struct rocm_ck_argument {
    const void* value; /* for a pointer argument, the address of the pointer */
    uint32_t size;
    uint32_t is_pointer;
} rocm_ck_argument;

/* Launches a kernel that has no schema, after checking the arguments against its metadata. */
ROCM_CK_API rocm_ck_status rocm_ck_launch_plain(const rocm_ck_kernel* kernel,
                                                const rocm_ck_launch_shape* shape,
                                                const rocm_ck_argument* arguments, size_t count,
                                                void* stream);

#ifdef __cplusplus
}
#endif

#endif
