/* How librocm_ck asks an op family about its specs without knowing the family. Make one with
 * rocm_ck::familyOf<Spec>() from host_family.hpp, never by hand. */
#ifndef ROCM_CK_FAMILY_H
#define ROCM_CK_FAMILY_H

#include <rocm_ck/rocm_ck.h>

/* The newest, which has a rocm_ck_declared_family. A family without a table has ABI 1. */
enum { ROCM_CK_FAMILY_ABI = 2, ROCM_CK_MESSAGE_SIZE = 256 };

typedef struct rocm_ck_plan {
    int32_t passes;
    uint32_t grids[2][3];
    int64_t workspace_bytes;
} rocm_ck_plan;

/* A function that refuses writes its reason to `message`, of ROCM_CK_MESSAGE_SIZE bytes. */
struct rocm_ck_family {
    uint32_t abi;
    uint32_t contract;
    const char* name;
    /* Decodes a spec. Null if it is unknown, or not the one that the two hashes stand for. */
    void* (*open)(const void* encoding, size_t size, uint64_t operation_key, uint64_t fingerprint,
                  char* message);
    void (*close)(void* spec);
    /* Returns the full length, like snprintf. */
    size_t (*json)(const void* spec, char* out, size_t capacity);
    /* `problem` has ROCM_CK_PROBLEM_VALUES values. */
    rocm_ck_status (*plan_problem)(const void* spec, const int64_t* problem, int32_t compute_units,
                                   rocm_ck_plan* out_plan, char* message);
    rocm_ck_status (*plan_launch)(const void* spec, const rocm_ck_args* args,
                                  const uint8_t* scalar_types, int32_t compute_units,
                                  rocm_ck_plan* out_plan, char* message);
    double (*cost)(const void* spec, const int64_t* problem, const char* processor);
};

enum { ROCM_CK_MAX_STEPS = 8, ROCM_CK_PARAMETER_BYTES = 4096 };

typedef struct rocm_ck_step {
    uint32_t pass; /* which of the spec's kernels */
    uint32_t grid[3];
    uint32_t parameter_offset;
    uint32_t parameter_size;
    uint32_t tensor_maps; /* so many rocm_ck::detail::TensorMap begin the parameters */
    uint32_t cluster;     /* workgroups along x, if there are tensor maps */
} rocm_ck_step;

typedef struct rocm_ck_steps {
    char parameters[ROCM_CK_PARAMETER_BYTES] __attribute__((aligned(64)));
    size_t size; /* sizeof(rocm_ck_steps), as librocm_ck knows it */
    size_t count;
    int64_t workspace_bytes;
    rocm_ck_step steps[ROCM_CK_MAX_STEPS];
} rocm_ck_steps;

typedef void (*rocm_ck_field_listener)(void* context, const char* name, const char* fallback,
                                       const char* choices);

/* What a family with a table has, with a base.abi of 2. */
typedef struct rocm_ck_declared_family {
    rocm_ck_family base;
    size_t size;
    uint32_t args_contract;                 /* of earlier kernels, which take Args whole; or 0 */
    uint32_t parameter_bytes;               /* as in the descriptors of its kernels */
    const void* (*table)(const void* spec); /* a rocm_ck::FamilyTable */
    /* Returns the operation key, and puts the operation into words. */
    uint64_t (*operation)(const void* spec, char* words);
    void (*derive_scalars)(rocm_ck_args* args);
    /* Takes null pointers. */
    rocm_ck_status (*read_problem)(const void* spec, const rocm_ck_args* args, int64_t* out_problem,
                                   char* message);
    rocm_ck_status (*lower)(const void* spec, const rocm_ck_args* args, const uint8_t* scalar_types,
                            int32_t compute_units, rocm_ck_steps* out_steps, char* message);
    /* These two may be null. The first gives a spec for base.close(), or null. */
    void* (*from_fields)(const char* const* fields, rocm_ck_field_listener listener, void* context,
                         char* message);
    double (*reference)(const void* spec, const rocm_ck_args* doubles);
} rocm_ck_declared_family;

#ifdef __cplusplus
extern "C" {
#endif

/* Null if the catalog knows none of this name. */
ROCM_CK_API const rocm_ck_family* rocm_ck_find_family(const rocm_ck_catalog* catalog,
                                                      const char* name);

#ifdef __cplusplus
}
#endif

#endif
