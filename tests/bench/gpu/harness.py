"""What the GPU benchmarks share: librocm_ck on PyTorch's tensors, and a fair clock.

ROCM_CK_LIBRARY names librocm_ck.so.0 if it is not on the library path.
"""

import ctypes as c
import os
import statistics
import struct
from collections.abc import Callable, Mapping, Sequence

import torch

Work = Callable[[], object]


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


class TensorArg(c.Structure):
    _fields_ = (("ptr", c.c_void_p), ("lengths", c.c_int32 * 6), ("strides", c.c_int64 * 6))


class Args(c.Structure):
    _fields_ = (
        ("tensors", TensorArg * 20),
        ("scalars", c.c_uint64 * 16),
        ("batch_count", c.c_int32),
        ("batch_strides", c.c_int64 * 20),
        ("workspace_ptr", c.c_void_p),
    )


def make_args(tensors: Sequence[torch.Tensor | None], scalars: Sequence[int | float] = ()) -> Args:
    """Tensors and scalars by slot. A float travels as f32. Keep the tensors alive."""
    args = Args()
    for slot, tensor in enumerate(tensors):
        if tensor is not None:
            args.tensors[slot] = TensorArg(tensor.data_ptr(), tuple(tensor.shape), tensor.stride())
    for slot, scalar in enumerate(scalars):
        is_float = isinstance(scalar, float)
        args.scalars[slot] = struct.unpack("I", struct.pack("f", scalar))[0] if is_float else scalar
    return args


class Library:
    """The kernels that are installed for one device. A failure is a RuntimeError."""

    def __init__(self, device: str = "cuda:0") -> None:
        self.api = c.CDLL(os.environ.get("ROCM_CK_LIBRARY", "librocm_ck.so.0"))
        for text in ("last_message", "records_get", "kernel_name"):
            getattr(self.api, f"rocm_ck_{text}").restype = c.c_char_p
        self.api.rocm_ck_records_count.restype = c.c_size_t
        self.catalog, self.device = c.c_void_p(), Device()
        self.check(self.api.rocm_ck_open(None, c.byref(self.catalog)))
        self.check(self.api.rocm_ck_parse_device(device.encode(), c.byref(self.device)))

    def check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.api.rocm_ck_last_message().decode())

    def operations(self, target: str = "sm_90") -> dict[str, int]:
        """The operation key of each schema kernel, by name."""
        records = c.c_void_p()
        self.check(self.api.rocm_ck_list_kernels(self.catalog, c.byref(records)))

        def field(row: int, name: bytes) -> str:
            return str(self.api.rocm_ck_records_get(records, c.c_size_t(row), name).decode())

        keys = {
            field(row, b"name"): int(field(row, b"operation_key"), 16)
            for row in range(self.api.rocm_ck_records_count(records))
            if field(row, b"code_target") == target and field(row, b"family")
        }
        self.api.rocm_ck_records_free(records)
        return keys

    def load(self, name: str) -> c.c_void_p:
        return self.load_request(Request(name=name.encode()))

    def select(self, operation: int, problem: Sequence[int], workspace: int = 0) -> c.c_void_p:
        """The kernel that a program gets when it asks by Signature."""
        values = (c.c_int64 * len(problem))(*problem)
        return self.load_request(Request(None, None, operation, 0, values, len(values), workspace))

    def load_request(self, request: Request) -> c.c_void_p:
        kernel = c.c_void_p()
        self.check(
            self.api.rocm_ck_load(self.catalog, self.device, c.byref(request), c.byref(kernel))
        )
        return kernel

    def name_of(self, kernel: c.c_void_p) -> str:
        return str(self.api.rocm_ck_kernel_name(kernel).decode())

    def workspace_size(self, kernel: c.c_void_p, problem: Sequence[int]) -> int:
        values, size = (c.c_int64 * len(problem))(*problem), c.c_int64()
        self.check(
            self.api.rocm_ck_workspace_size(kernel, values, c.c_size_t(len(values)), c.byref(size))
        )
        return size.value

    def launch(self, kernel: c.c_void_p, args: Args) -> None:
        stream = c.c_void_p(torch.cuda.current_stream().cuda_stream)
        self.check(self.api.rocm_ck_launch(kernel, c.byref(args), None, stream))


def microseconds(
    contenders: Mapping[str, Work], repeats: int = 10, rounds: int = 7
) -> dict[str, float]:
    """The median time of one call of each contender.

    Each is captured `repeats` times in a graph, so that Python's own time does not count. They take
    turns, so that all meet the same clocks and temperature.
    """
    graphs = {}
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for name, work in contenders.items():
            work()
            graphs[name] = torch.cuda.CUDAGraph()
            graphs[name].capture_begin()
            for _ in range(repeats):
                work()
            graphs[name].capture_end()
        events: dict[str, list[list[torch.cuda.Event]]] = {name: [] for name in graphs}
        for _ in range(rounds):
            for name, graph in graphs.items():
                pair = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
                graph.replay()
                pair[0].record()
                graph.replay()
                pair[1].record()
                events[name].append(pair)
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(end) for start, end in pairs) * 1000 / repeats
        for name, pairs in events.items()
    }


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    return float((actual.double() - expected.double()).norm() / expected.double().norm())
