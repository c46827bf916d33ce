/* How librocm_ck asks an op family about its specs without knowing the family. Make one with
 * rocm_ck::familyOf<Spec>() from host_family.hpp, never by hand. */
#ifndef ROCM_CK_FAMILY_H
#define ROCM_CK_FAMILY_H

#include <rocm_ck/rocm_ck.h>

enum { ROCM_CK_FAMILY_ABI = 1, ROCM_CK_MESSAGE_SIZE = 256 };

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

#endif
