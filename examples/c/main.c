/* The C API: multiplies two small fp16 matrices with a kernel asked for by name. */
#include <rocm_ck/rocm_ck.h>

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

int main(void) {
    rocm_ck_catalog* catalog = NULL;
    check(rocm_ck_open(NULL, &catalog));
    const rocm_ck_request request = {.name = "gemm_f16_small"};

    rocm_ck_records* answer = NULL;
    rocm_ck_query(catalog, "gfx942", &request, &answer);
    puts(rocm_ck_records_get(answer, 0, "message"));
    rocm_ck_records_free(answer);

    rocm_ck_device device;
    rocm_ck_kernel* kernel = NULL;
    check(rocm_ck_best_device(catalog, &request, &device));
    check(rocm_ck_load(catalog, device, &request, &kernel));

    void* a = filled(device, (size_t)M * K, HALF_ONE);
    void* b = filled(device, (size_t)K * N, HALF_TWO);
    void* c = filled(device, (size_t)M * N, 0);
    const rocm_ck_args args = {
        .tensors = {{a, {M, K}, {K, 1}}, {b, {K, N}, {1, K}}, {c, {M, N}, {N, 1}}}};
    check(rocm_ck_launch(kernel, &args, NULL, NULL));

    uint16_t product[M * N];
    check(rocm_ck_download(device, product, c, sizeof product));
    int wrong = 0;
    for (int i = 0; i < M * N; ++i)
        wrong += product[i] != HALF_SIXTEEN;
    printf("%s: %s\n", rocm_ck_kernel_name(kernel), wrong == 0 ? "verified" : "FAILED");

    check(rocm_ck_free(device, a));
    check(rocm_ck_free(device, b));
    check(rocm_ck_free(device, c));
    check(rocm_ck_release(catalog));
    rocm_ck_close(catalog);
    return wrong != 0;
}
