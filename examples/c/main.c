/* The C API: multiplies two small fp16 matrices. */
#include <rocm_ck/operation.h>

#include <stdio.h>
#include <stdlib.h>

enum { M = 3, N = 5, K = 8, HALF_ONE = 0x3c00, HALF_TWO = 0x4000, HALF_SIXTEEN = 0x4c00 };

static void check(rocm_ck_status status) {
    if (status == ROCM_CK_OK)
        return;
    fprintf(stderr, "%s: %s\n", rocm_ck_status_name(status), rocm_ck_last_message());
    exit(1);
}

static void* filled(rocm_ck_device device, size_t count, uint16_t value) {
    uint16_t values[N * K];
    for (size_t i = 0; i < count; ++i)
        values[i] = value;
    void* memory = NULL;
    check(rocm_ck_allocate(device, count * sizeof value, &memory));
    check(rocm_ck_upload(device, memory, values, count * sizeof value));
    return memory;
}

/* A and C are row-major, and B is column-major. */
static void bind(rocm_ck_operation* gemm, const void* a, const void* b, void* c) {
    const char* const names[] = {"A", "B", "C"};
    const void* const data[] = {a, b, c};
    const int64_t lengths[][2] = {{M, K}, {K, N}, {M, N}};
    const int64_t strides[][2] = {{K, 1}, {1, K}, {N, 1}};
    for (int i = 0; i < 3; ++i) {
        const rocm_ck_tensor tensor = {sizeof tensor, data[i], "FP16", 2, lengths[i], strides[i]};
        check(rocm_ck_operation_bind(gemm, names[i], &tensor));
    }
}

int main(void) {
    rocm_ck_catalog* catalog = NULL;
    rocm_ck_operation* gemm = NULL;
    const char* const fields[] = {"dtype=FP16", "b_layout=Col", NULL};
    check(rocm_ck_open(NULL, &catalog));
    check(rocm_ck_operation_create(catalog, "gemm", fields, &gemm));

    rocm_ck_records* records = NULL;
    check(rocm_ck_operation_arguments(gemm, &records));
    for (size_t i = 0; i < rocm_ck_records_count(records); ++i)
        printf("%s %s[%s]\n", rocm_ck_records_get(records, i, "kind"),
               rocm_ck_records_get(records, i, "name"), rocm_ck_records_get(records, i, "shape"));
    rocm_ck_records_free(records);

    /* Asking takes only shapes. */
    bind(gemm, NULL, NULL, NULL);
    rocm_ck_operation_query(gemm, "gfx942", 0, &records);
    puts(rocm_ck_records_get(records, 0, "message"));
    rocm_ck_records_free(records);

    rocm_ck_device device;
    const rocm_ck_request any_gemm = {.name = "gemm_f16_small"};
    check(rocm_ck_best_device(catalog, &any_gemm, &device));
    void* a = filled(device, (size_t)M * K, HALF_ONE);
    void* b = filled(device, (size_t)K * N, HALF_TWO);
    void* c = filled(device, (size_t)M * N, 0);
    bind(gemm, a, b, c);
    check(rocm_ck_operation_prepare(gemm, device, 0));
    check(rocm_ck_operation_run(gemm, NULL, 0, NULL));

    uint16_t product[M * N];
    check(rocm_ck_download(device, product, c, sizeof product));
    int wrong = 0;
    for (int i = 0; i < M * N; ++i)
        wrong += product[i] != HALF_SIXTEEN;
    printf("gemm: %s\n", wrong == 0 ? "verified" : "FAILED");

    check(rocm_ck_free(device, a));
    check(rocm_ck_free(device, b));
    check(rocm_ck_free(device, c));
    rocm_ck_operation_free(gemm);
    check(rocm_ck_release(catalog));
    rocm_ck_close(catalog);
    return wrong != 0;
}
