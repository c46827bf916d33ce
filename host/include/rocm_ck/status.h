/* The outcome of every call into librocm_ck. Numbers and names are permanent. */
#ifndef ROCM_CK_STATUS_H
#define ROCM_CK_STATUS_H

typedef enum rocm_ck_status {
    ROCM_CK_OK = 0,

    /* The call, or the machine. */
    ROCM_CK_INVALID_ARGUMENT = 1,
    ROCM_CK_INVALID_TARGET = 2,
    ROCM_CK_LAUNCH_LIMIT = 3,
    ROCM_CK_RELEASED = 4,
    ROCM_CK_OUT_OF_MEMORY = 5,
    ROCM_CK_IO_ERROR = 6,
    ROCM_CK_INTERNAL_ERROR = 7,

    /* Why a kernel is not available. */
    ROCM_CK_NO_PACK = 20,
    ROCM_CK_WRONG_TARGET = 21,
    ROCM_CK_NO_KERNEL = 22,
    ROCM_CK_DAMAGED_PACK = 23,
    ROCM_CK_PACK_TOO_NEW = 24,
    ROCM_CK_FEATURE_MISMATCH = 25,
    ROCM_CK_KERNEL_TOO_NEW = 26,
    ROCM_CK_RUNTIME_TOO_OLD = 27,
    ROCM_CK_UNSUPPORTED_PROBLEM = 28,
    ROCM_CK_INVALID_CODE_OBJECT = 29,
    ROCM_CK_OTHER_TARGETS = 30,

    /* The GPU runtime. */
    ROCM_CK_NO_RUNTIME = 40,
    ROCM_CK_NO_DEVICE = 41,
    ROCM_CK_RUNTIME_ERROR = 42,

    /* Not a status. It leaves room for those that later releases add. */
    ROCM_CK_STATUS_LIMIT = 0x7fffffff
} rocm_ck_status;

#endif
