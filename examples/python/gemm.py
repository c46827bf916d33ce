"""The C API through ctypes: lists the kernels, then multiplies two small fp16 matrices.

This is for those who bind another language. To run kernels from Python, see attention_layer.py.

Usage: python3 gemm.py [PATH/TO/librocm_ck.so.0]
"""

import ctypes as c
import struct
import sys

M, N, K = 3, 5, 8


class Device(c.Structure):
    _fields_ = (("backend", c.c_int32), ("ordinal", c.c_int32))


class Request(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("family", c.c_char_p),
        ("operation_key", c.c_uint64),
        ("fingerprint", c.c_uint64),
        ("problem", c.POINTER(c.c_int64)),
        ("problem_size", c.c_size_t),
        ("workspace_limit", c.c_int64),
    )


class Tensor(c.Structure):
    _fields_ = (("ptr", c.c_void_p), ("lengths", c.c_int32 * 6), ("strides", c.c_int64 * 6))


class Args(c.Structure):
    _fields_ = (
        ("tensors", Tensor * 20),
        ("scalars", c.c_uint64 * 16),
        ("batch_count", c.c_int32),
        ("batch_strides", c.c_int64 * 20),
        ("workspace_ptr", c.c_void_p),
    )


lib = c.CDLL(sys.argv[1] if len(sys.argv) > 1 else "librocm_ck.so.0")
lib.rocm_ck_last_message.restype = c.c_char_p
lib.rocm_ck_records_get.restype = c.c_char_p
lib.rocm_ck_records_count.restype = c.c_size_t


def check(status: int) -> None:
    if status != 0:
        sys.exit(lib.rocm_ck_last_message().decode())


def kernel_names(catalog: c.c_void_p) -> set[str]:
    records = c.c_void_p()
    check(lib.rocm_ck_list_kernels(catalog, c.byref(records)))
    rows = range(lib.rocm_ck_records_count(records))
    names = {lib.rocm_ck_records_get(records, c.c_size_t(row), b"name").decode() for row in rows}
    lib.rocm_ck_records_free(records)
    return names


def upload(device: Device, values: list[int]) -> c.c_void_p:
    data = struct.pack(f"{len(values)}e", *values)
    memory = c.c_void_p()
    check(lib.rocm_ck_allocate(device, c.c_size_t(len(data)), c.byref(memory)))
    check(lib.rocm_ck_upload(device, memory, data, c.c_size_t(len(data))))
    return memory


def main() -> int:
    catalog, kernel, device = c.c_void_p(), c.c_void_p(), Device()
    request = Request(name=b"gemm_f16_small")
    check(lib.rocm_ck_open(None, c.byref(catalog)))
    print("installed:", *sorted(kernel_names(catalog)))
    check(lib.rocm_ck_best_device(catalog, c.byref(request), c.byref(device)))
    check(lib.rocm_ck_load(catalog, device, c.byref(request), c.byref(kernel)))

    a = [i % 7 - 3 for i in range(M * K)]
    b = [i % 5 - 2 for i in range(K * N)]
    buffers = [upload(device, values) for values in (a, b, [0] * (M * N))]
    args = Args()
    args.tensors[0] = Tensor(buffers[0], (M, K), (K, 1))
    args.tensors[1] = Tensor(buffers[1], (K, N), (1, K))
    args.tensors[2] = Tensor(buffers[2], (M, N), (N, 1))
    check(lib.rocm_ck_launch(kernel, c.byref(args), None, None))

    product = c.create_string_buffer(2 * M * N)
    check(lib.rocm_ck_download(device, product, buffers[2], c.c_size_t(len(product))))
    for buffer in buffers:
        check(lib.rocm_ck_free(device, buffer))
    lib.rocm_ck_close(catalog)

    expected = [
        sum(a[row * K + i] * b[col * K + i] for i in range(K))
        for row in range(M)
        for col in range(N)
    ]
    right = list(struct.unpack(f"{M * N}e", product.raw)) == expected
    print("verified" if right else "FAILED")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
