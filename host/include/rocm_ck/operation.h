/* Whole operations from C, by name: make one from named fields, bind its tensors, and run it.
 * docs/operations.md has an example, and lists the operations.
 *
 * An operation is one thread's at a time, and must not outlive its catalog. */
#ifndef ROCM_CK_OPERATION_H
#define ROCM_CK_OPERATION_H

#include <rocm_ck/rocm_ck.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rocm_ck_operation rocm_ck_operation;

/* A row for each field of each operation. Fields: operation, field, default, and choices, which are
 * separated by spaces, and empty for a count. */
ROCM_CK_API rocm_ck_status rocm_ck_list_operations(rocm_ck_catalog* catalog,
                                                   rocm_ck_records** out_fields);

/* `fields` is null, or "name=value" texts that end with a null. Reads no pack yet. */
ROCM_CK_API rocm_ck_status rocm_ck_operation_create(rocm_ck_catalog* catalog, const char* name,
                                                    const char* const* fields,
                                                    rocm_ck_operation** out_operation);
ROCM_CK_API void rocm_ck_operation_free(rocm_ck_operation* operation);

/* Fields: name, kind (input, output or scalar), dtype, shape (such as "m, k/128"), batched,
 * optional and default. */
ROCM_CK_API rocm_ck_status rocm_ck_operation_arguments(const rocm_ck_operation* operation,
                                                       rocm_ck_records** out_arguments);

typedef struct rocm_ck_tensor {
    size_t size;       /* sizeof(rocm_ck_tensor) */
    const void* data;  /* may be null while it is empty, or only asked about */
    const char* dtype; /* such as "FP16", which is then checked; or null */
    size_t rank;       /* a batched tensor may have one more dimension, in front */
    const int64_t* lengths;
    const int64_t* strides; /* in elements */
} rocm_ck_tensor;

/* These copy what they are given, and replace what was there. A null `tensor` unbinds. */
ROCM_CK_API rocm_ck_status rocm_ck_operation_bind(rocm_ck_operation* operation, const char* name,
                                                  const rocm_ck_tensor* tensor);
ROCM_CK_API rocm_ck_status rocm_ck_operation_set_float(rocm_ck_operation* operation,
                                                       const char* name, double value);
ROCM_CK_API rocm_ck_status rocm_ck_operation_set_integer(rocm_ck_operation* operation,
                                                         const char* name, int64_t value);

/* As rocm_ck_query(), for the bound shapes: the answer for a kernel that is missing, else for the
 * main one. Kernels that would need more than `workspace_limit` bytes of their own are passed over.
 */
ROCM_CK_API rocm_ck_status rocm_ck_operation_query(rocm_ck_operation* operation, const char* where,
                                                   int64_t workspace_limit,
                                                   rocm_ck_records** out_answer);

/* Chooses and loads the kernels for the bound shapes. They go on serving other tensors for as long
 * as they can take them. */
ROCM_CK_API rocm_ck_status rocm_ck_operation_prepare(rocm_ck_operation* operation,
                                                     rocm_ck_device device,
                                                     int64_t workspace_limit);

/* For all steps together. Until it is prepared, this is what it needs with a limit of 0. */
ROCM_CK_API rocm_ck_status rocm_ck_operation_workspace_size(rocm_ck_operation* operation,
                                                            int64_t* out_bytes);

/* Queues every step of a prepared operation, or none if any refuses its arguments. It allocates
 * nothing and takes no lock, and checks again only what has changed since it last ran. `workspace`
 * is aligned to 16 bytes. */
ROCM_CK_API rocm_ck_status rocm_ck_operation_run(rocm_ck_operation* operation, void* workspace,
                                                 int64_t workspace_bytes, void* stream);

#ifdef __cplusplus
}
#endif

#endif
