"""A program with a CUDA context and a capture of its own, which librocm_ck must not disturb."""

import ctypes as c
import os
import struct


class Device(c.Structure):
    _fields_ = (("backend", c.c_int32), ("ordinal", c.c_int32))


class Argument(c.Structure):
    _fields_ = (("value", c.c_char_p), ("size", c.c_uint32), ("is_pointer", c.c_uint32))


cuda = c.CDLL(os.environ["ROCM_CK_CUDA_LIBRARY"])
lib = c.CDLL("librocm_ck.so.0")
lib.rocm_ck_last_message.restype = c.c_char_p
catalog, own, second_gpu = c.c_void_p(), c.c_void_p(), Device(2, 1)


def current():
    context = c.c_void_p()
    cuda.cuCtxGetCurrent(c.byref(context))
    return context.value


def load(name):
    kernel, request = c.c_void_p(), (c.c_char_p * 7)(name)
    assert lib.rocm_ck_load(catalog, second_gpu, request, c.byref(kernel)) == 0, name
    return kernel


def launch(kernel, formats, values, lds=0):
    packed = [struct.pack(each, *value) for each, value in zip(formats, values, strict=True)]
    arguments = (Argument * len(packed))(
        *((data, len(data), each == "P") for each, data in zip(formats, packed, strict=True))
    )
    shape = (c.c_uint32 * 7)(1, 1, 1, 32, 1, 1, lds)
    status = lib.rocm_ck_launch_plain(
        kernel, shape, arguments, c.c_size_t(len(packed)), c.c_void_p(5)
    )
    return lib.rocm_ck_last_message().decode() if status != 0 else "ok"


assert lib.rocm_ck_open(None, c.byref(catalog)) == 0
assert lib.rocm_ck_synchronize(second_gpu, None) == 0
assert current() is None
cuda.cuDevicePrimaryCtxRetain(c.byref(own), 0)
cuda.cuCtxPushCurrent_v2(own)

cuda.cuStreamBeginCapture_v2(None, 0)
mixed, values = load(b"mixed"), [(97,), (7,), (2,), (3, 4.0), (5,)]
assert launch(mixed, ["b", "P", "h", "id", "q"], values, 200_000) == "ok"
assert "must be a pointer" in launch(mixed, ["b", "q", "h", "id", "q"], values)
assert "exceed the device's" in launch(mixed, ["b", "P", "h", "id", "q"], values, 232_448)
assert launch(load(b"unmarked"), ["P", "i"], [(8,), (1,)]) == "ok"
assert cuda.cuStreamSynchronize(None) != 0, "the thread's capture mode was left relaxed"
cuda.cuStreamEndCapture(None, c.byref(c.c_void_p()))

assert lib.rocm_ck_release(catalog) == 0
assert current() == own.value
