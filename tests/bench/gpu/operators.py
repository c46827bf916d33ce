"""The row-wise and data-movement operators against the device's copy bandwidth.

usage: operators.py [--all] [PATTERN]

An operator's bytes are those of its inputs and outputs, each counted once. Every result is first
compared with PyTorch's. --all also times the kernels that selection passes over.
"""

import ctypes as c
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from harness import Library, make_args, microseconds

ELEMENTS = 1 << 27
WORKSPACE = 1 << 24
EPSILON = 1e-5
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
Tensor = torch.Tensor


@dataclass
class Case:
    kernel: str  # any kernel of the operation
    label: str
    tensors: Sequence[Tensor | None]  # by slot; slot 1 is the output
    scalars: Sequence[int | float]
    problem: Sequence[int]
    expected: Callable[[], Tensor]


def random(dtype: torch.dtype, *shape: int) -> Tensor:
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype, device="cuda")
    return torch.randint(0, 127, shape, dtype=dtype, device="cuda")


def quantized(values: Tensor) -> Tensor:
    return (values * 127 / values.abs().amax(1, keepdim=True)).round()


def rowwise_cases(name: str, cols: int) -> Iterator[Case]:
    dtype, rows = DTYPES[name], ELEMENTS // cols
    x, y, residual, total = (random(dtype, rows, cols) for _ in range(4))
    weight, bias, smooth = random(dtype, cols), random(dtype, cols), random(torch.float32, cols)
    small, scale = random(torch.int8, rows, cols), random(torch.float32, rows)

    def case(kernel: str, tensors: Sequence[Tensor | None], expected: Callable[[], Tensor]) -> Case:
        return Case(f"rowwise_{kernel}", f"{rows}x{cols}", tensors, [EPSILON], x.shape, expected)

    def rms(values: Tensor) -> Tensor:
        return F.rms_norm(values.float(), [cols], weight.float(), EPSILON)

    yield case(f"softmax_{name}", [x, y], lambda: x.float().softmax(1))
    if cols > 16384:
        return
    yield case(
        f"layernorm_{name}", [x, y, weight, bias], lambda: F.layer_norm(x, [cols], weight, bias)
    )
    yield case(f"rmsnorm_{name}", [x, y, weight], lambda: rms(x))
    yield case(
        f"add_rmsnorm_quant_{name}_i8",
        [x, small, weight, None, residual, total, None, scale],
        lambda: quantized(rms(x + residual)),
    )
    yield case(
        f"smoothquant_{name}_i8",
        [x, small, None, None, None, None, smooth, scale],
        lambda: quantized(x * smooth),
    )


def topk_cases(name: str, cols: int, k: int) -> Iterator[Case]:
    rows = ELEMENTS // cols
    x = random(DTYPES[name], rows, cols)
    tensors = [x, random(torch.float32, rows, k), random(torch.int32, rows, k)]
    for suffix, expected in {
        "": lambda: x.float().softmax(1).topk(k).values,
        "_renormalize": lambda: x.topk(k).values.float().softmax(1),
    }.items():
        label = f"{rows}x{cols} k={k}"
        yield Case(f"topk_softmax_{name}{suffix}", label, tensors, [], [rows, cols, k], expected)


def reduce_cases(name: str) -> Iterator[Case]:
    flat = random(DTYPES[name], 2 * ELEMENTS)

    def case(op: str, x: Tensor, reduce: Callable[[Tensor], Tensor]) -> Case:
        by_columns = x.stride(1) != 1
        return Case(
            f"reduce_{op}_{name}",
            "x".join(map(str, x.shape)) + " column-major" * by_columns,
            [x, random(torch.float32, len(x))],
            [],
            [*x.shape, by_columns],
            lambda: reduce(x),
        )

    for x in (flat.view(-1, 256), flat.view(-1, 4096), flat.view(1, -1), flat.view(-1, 4096).T):
        yield case("sum", x, lambda x: x.sum(1, dtype=torch.float32))
    yield case("max", flat.view(-1, 4096), lambda x: x.amax(1))
    yield case("absmax", flat.view(-1, 4096), lambda x: x.abs().amax(1))


def elementwise_case(
    kernel: str, label: str, tensors: Sequence[Tensor], expected: Callable[[], Tensor]
) -> Case:
    x = tensors[0]
    problem = [x.numel(), x.stride(-1) != 1]
    return Case(f"elementwise_{kernel}", label, tensors, [x.dim()], problem, expected)


def arithmetic_cases(name: str) -> Iterator[Case]:
    x, y, other = (random(DTYPES[name], ELEMENTS // 4096, 4096) for _ in range(3))
    wide, bias = x.float(), other[0].expand_as(x)
    yield elementwise_case(f"add_{name}", "packed", [x, y, other], lambda: x + other)
    yield elementwise_case(f"add_{name}", "bias", [x, y, bias], lambda: x + bias)
    yield elementwise_case(f"mul_{name}", "packed", [x, y, other], lambda: x * other)
    yield elementwise_case(f"gelu_{name}", "packed", [x, y], lambda: F.gelu(x))
    yield elementwise_case(f"silu_mul_{name}", "packed", [x, y, other], lambda: F.silu(x) * other)
    yield elementwise_case(f"cast_f32_{name}", "packed", [wide, y], lambda: x)
    yield elementwise_case(f"cast_{name}_f32", "packed", [x, wide], lambda: x)


def copy_cases(dtype: torch.dtype) -> Iterator[Case]:
    flat = random(dtype, 2 * ELEMENTS // dtype.itemsize)
    for label, x in {
        "packed": flat,
        "permute (B,2048,32,128) by 0213": flat.view(-1, 2048, 32, 128).permute(0, 2, 1, 3),
        "transpose (B,1024,1024)": flat.view(-1, 1024, 1024).mT,
        "transpose (M,8192)": flat.view(-1, 8192).T,
    }.items():
        if dtype.itemsize < 8 or x.stride(-1) == 1:
            tensors = [x, random(dtype, *x.shape)]
            yield elementwise_case(f"copy_{8 * dtype.itemsize}", label, tensors, x.contiguous)


def far_cases() -> Iterator[Case]:
    """Rows so far apart that their offsets need more than 32 bits."""
    rows, cols = 2080, 8192
    far = torch.empty(rows, 1 << 21, dtype=torch.bfloat16, device="cuda")
    x, y = far[:, :cols].normal_(), far[:, cols : 2 * cols]
    label, sums = "rows 4 MiB apart", random(torch.float32, rows)
    yield Case("rowwise_softmax_bf16", label, [x, y], [], x.shape, lambda: x.softmax(1))
    yield Case("reduce_sum_bf16", label, [x, sums], [], x.shape, lambda: x.float().sum(1))
    yield elementwise_case("copy_16", label, [x, y], x.clone)
    yield elementwise_case("copy_16", label, [x[:, :rows].T, y[:, :rows]], x[:, :rows].T.clone)


def cases() -> Iterator[Case]:
    for name in DTYPES:
        more = (128, 768, 4095, 5120, 6144, 16384, 32000, 50257, 131072) if name == "bf16" else ()
        for cols in sorted((1024, 4096, 8192, *more)):
            yield from rowwise_cases(name, cols)
        for cols, k in ((8, 2), (64, 2), (128, 4), (160, 6), (256, 8), (384, 8)):
            yield from topk_cases(name, cols, k)
        yield from reduce_cases(name)
        yield from arithmetic_cases(name)
    for dtype in (torch.int8, torch.int16, torch.int32, torch.int64):
        yield from copy_cases(dtype)
    yield from far_cases()


def copy_bytes_per_microsecond() -> float:
    """The better of the runtime's copy and a kernel's, counting bytes read and written."""
    x, y = (random(torch.float32, ELEMENTS // 2) for _ in range(2))
    times = microseconds({"copy": lambda: y.copy_(x), "kernel": lambda: torch.neg(x, out=y)})
    return 2 * x.nbytes / min(times.values())


def bytes_of(tensor: Tensor | None) -> int:
    if tensor is None:
        return 0
    return (tensor[0] if tensor.stride(0) == 0 else tensor).nbytes


def measure(library: Library, case: Case, kernels: dict[str, c.c_void_p]) -> dict[str, float]:
    """Bytes per microsecond, or NaN for a wrong result."""
    workspace = torch.empty(WORKSPACE, dtype=torch.uint8, device="cuda")
    args = make_args(case.tensors, case.scalars)
    args.workspace_ptr = workspace.data_ptr()
    output, expected = case.tensors[1], case.expected().float()
    assert output is not None
    work = {name: functools.partial(library.launch, one, args) for name, one in kernels.items()}
    # Two roundings to bf16 are the coarsest that either side does.
    limit = 0.0 if "copy" in case.kernel else 2.0**-7 * float(expected.norm())
    wrong = set()
    for name, launch in work.items():
        output.fill_(-99)
        launch()
        if not float((output.float() - expected).norm()) <= limit:
            wrong.add(name)
    moved = sum(map(bytes_of, case.tensors))
    times = microseconds(work, repeats=4, rounds=5)
    return {name: torch.nan if name in wrong else moved / time for name, time in times.items()}


def main() -> int:
    pattern = next((word for word in sys.argv[1:] if word != "--all"), "")
    library = Library()
    operations = library.operations()
    copy = copy_bytes_per_microsecond()
    print(f"{torch.cuda.get_device_name()}: a copy moves {copy / 1e3:.0f} GB/s")
    failed = False
    for case in cases():
        if case.kernel not in operations or pattern not in case.kernel:
            continue
        chosen = library.select(operations[case.kernel], case.problem, WORKSPACE)
        kernels = {library.name_of(chosen): chosen}
        for name, key in operations.items():
            if "--all" in sys.argv and key == operations[case.kernel] and name not in kernels:
                kernels[name] = library.load(name)
        rates = measure(library, case, kernels)
        failed |= any(rate != rate for rate in rates.values())
        ratios = "  ".join(f"{name} {rate / copy:.2f}" for name, rate in rates.items())
        print(f"{case.label:32} {ratios}".replace("nan", "WRONG"), flush=True)
    print(f"afterwards, a copy moves {copy_bytes_per_microsecond() / 1e3:.0f} GB/s")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
