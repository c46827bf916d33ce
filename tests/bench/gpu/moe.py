"""fused_moe against PyTorch's grouped GEMM with its gathers, and against copy bandwidth.

usage: moe.py [--kernels] [MODEL...]

Both sides start from the chosen experts and their weights, and multiply the same numbers. PyTorch
has no block-scaled grouped GEMM here, so for fp8 its side stays bf16. --kernels times each
installed kernel on the two products instead.
"""

import ctypes as c
import functools
import sys
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from harness import Library, Work, make_args, microseconds, relative_error
from operators import copy_bytes_per_microsecond

Tensor = torch.Tensor
FP8 = torch.float8_e4m3fn
# experts, topk, hidden, intermediate
MODELS = {
    "mixtral": (8, 2, 4096, 14336),
    "deepseek": (256, 8, 7168, 2048),
    "qwen": (128, 8, 2048, 768),
}
TOKENS = (1, 4, 16, 64, 256, 1024, 4096)


class BoundTensor(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("data", c.c_void_p),
        ("dtype", c.c_char_p),
        ("rank", c.c_size_t),
        ("lengths", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
    )


def fused_moe(library: Library, weight_dtype: str, tensors: Mapping[str, Tensor]) -> Work:
    api, operation, size = library.api, c.c_void_p(), c.c_int64()
    fields = (c.c_char_p * 2)(f"weight_dtype={weight_dtype}".encode(), None)
    library.check(
        api.rocm_ck_operation_create(library.catalog, b"fused_moe", fields, c.byref(operation))
    )
    for name, tensor in tensors.items():
        sizes = c.c_int64 * tensor.dim()
        lengths, strides = sizes(*tensor.shape), sizes(*tensor.stride())
        bound = BoundTensor(
            c.sizeof(BoundTensor), tensor.data_ptr(), None, tensor.dim(), lengths, strides
        )
        library.check(api.rocm_ck_operation_bind(operation, name.encode(), c.byref(bound)))
    library.check(api.rocm_ck_operation_prepare(operation, library.device, c.c_int64(0)))
    library.check(api.rocm_ck_operation_workspace_size(operation, c.byref(size)))
    workspace = torch.empty(size.value, dtype=torch.uint8, device="cuda")

    def run() -> None:
        stream = c.c_void_p(torch.cuda.current_stream().cuda_stream)
        library.check(
            api.rocm_ck_operation_run(operation, c.c_void_p(workspace.data_ptr()), size, stream)
        )

    return run


class Projection:
    """Block-scaled fp8 weights, and in bf16 what they stand for."""

    def __init__(self, experts: int, rows: int, cols: int) -> None:
        self.fp8 = torch.empty(experts, rows, cols, dtype=FP8, device="cuda")
        self.bf16 = torch.empty_like(self.fp8, dtype=torch.bfloat16)
        exponents = torch.randint(-1, 2, (experts, rows // 128, cols // 128), device="cuda")
        self.scale = torch.exp2(exponents - (cols.bit_length() - 1) // 2).float()
        for fp8, bf16, scale in zip(self.fp8, self.bf16, self.scale, strict=True):
            bf16.copy_(fp8.copy_(bf16.normal_()))
            bf16.view(rows // 128, 128, -1, 128).mul_(scale[:, None, :, None].bfloat16())


def sort(ids: Tensor, experts: int) -> tuple[Tensor, Tensor]:
    keys, order = ids.flatten().sort()
    numbers = torch.arange(experts + 1, dtype=torch.int32, device="cuda")
    return order, torch.searchsorted(keys, numbers, out_int32=True)


def theirs(x: Tensor, ids: Tensor, weights: Tensor, gate_up: Tensor, down: Tensor) -> Tensor:
    order, offsets = sort(ids, len(down))
    gate, up = torch._grouped_mm(x[order // ids.shape[1]], gate_up.mT, offsets[1:]).chunk(2, 1)
    rows = torch._grouped_mm(F.silu(gate) * up, down.mT, offsets[1:])
    chosen = torch.empty_like(rows).index_copy_(0, order, rows).view(*ids.shape, -1)
    return torch.bmm(weights.bfloat16()[:, None], chosen)[:, 0]


def compare(
    library: Library, inputs: dict[str, Tensor], gate_up: Projection, down: Projection, copy: float
) -> str:
    y = torch.empty_like(inputs["x"])
    plain = {"y": y, "gate_up": gate_up.bf16, "down": down.bf16}
    scaled = {"y": y, "gate_up": gate_up.fp8, "down": down.fp8}
    scaled |= {"gate_up_scale": gate_up.scale, "down_scale": down.scale}
    work = {
        "bf16": fused_moe(library, "BF16", inputs | plain),
        "fp8": fused_moe(library, "FP8_OCP", inputs | scaled),
        "theirs": functools.partial(theirs, *inputs.values(), gate_up.bf16, down.bf16),
    }
    expected = theirs(*inputs.values(), gate_up.bf16, down.bf16)
    # Each side rounds to bf16 a few times. e4m3 errs by 3% on average, in three factors.
    for name, limit in (("bf16", 0.01), ("fp8", 0.06)):
        y.fill_(torch.nan)
        work[name]()
        if not (error := relative_error(y, expected)) < limit:
            return f"WRONG: {name} is off by {error:.3f}"
    times = microseconds(work, repeats=3, rounds=3)
    per_expert = 3 * down.fp8[0].numel()
    read, flops = per_expert * len(inputs["ids"].unique()), 2 * per_expert * inputs["ids"].numel()
    return f"theirs {times['theirs']:6.0f} us" + "".join(
        f" | {name} {times[name]:6.0f} us, {times['theirs'] / times[name]:.2f} of theirs,"
        f" {size * read / times[name] / copy:.2f} of a copy,"
        f" {flops / times[name] / 1e6:4.0f} TFLOP/s"
        for name, size in (("bf16", 2), ("fp8", 1))
    )


def time_kernels(
    library: Library, inputs: dict[str, Tensor], gate_up: Projection, down: Projection
) -> str:
    experts, topk = len(down.fp8), inputs["ids"].shape[1]
    order, offsets = sort(inputs["ids"], experts)
    inner = torch.randn(len(order), down.fp8.shape[2], dtype=torch.bfloat16, device="cuda")
    work: dict[str, Work] = {}
    alive, installed = [], library.operations()
    for a, w, parts, rows in ((inputs["x"], gate_up, 2, order.int()), (inner, down, 1, None)):
        out = inner.new_empty(len(order), w.fp8.shape[1] // parts)
        a_scale = torch.ones(len(a), a.shape[1] // 128, device="cuda")
        for dtype, lhs, rhs in (("bf16", a, w.bf16), ("f8ocp", a.to(FP8), w.fp8)):
            rhs, w_scale = (each.unflatten(1, (parts, -1)) for each in (rhs, w.scale))
            alive.append([lhs, rhs, offsets, out, rows, a_scale, w_scale])
            args = make_args(alive[-1], [topk if parts == 2 else 1, 0])
            for name in installed:
                if name.startswith(f"fused_moe_gemm_{dtype}_"):
                    launch = functools.partial(library.launch, library.load(name), args)
                    work[f"{name.removeprefix('fused_moe_gemm_')}/{parts}"] = launch
    times = microseconds(work, repeats=1, rounds=1)
    names = sorted({name[:-2] for name in work})
    return "  ".join(f"{name} {times[name + '/2']:.0f}+{times[name + '/1']:.0f}" for name in names)


def main() -> int:
    library = Library()
    copy = copy_bytes_per_microsecond()
    print(f"{torch.cuda.get_device_name()}: a copy moves {copy / 1e3:.0f} GB/s")
    torch.manual_seed(1)
    failed = False
    for model in [word for word in sys.argv[1:] if word != "--kernels"] or MODELS:
        experts, topk, hidden, inner = MODELS[model]
        gate_up, down = Projection(experts, 2 * inner, hidden), Projection(experts, hidden, inner)
        for tokens in TOKENS:
            logits, ids = torch.randn(tokens, experts, device="cuda").topk(topk)
            x = torch.randn(tokens, hidden, dtype=torch.bfloat16, device="cuda")
            inputs = {"x": x, "ids": ids.int(), "weights": logits.softmax(1)}
            if "--kernels" in sys.argv:
                result = time_kernels(library, inputs, gate_up, down)
            else:
                result = compare(library, inputs, gate_up, down, copy)
            failed |= result.startswith("WRONG")
            print(f"{model:8} {tokens:4}  {result}", flush=True)
        del gate_up, down
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
