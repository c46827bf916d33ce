"""Convolution against cuDNN, depthwise layers, pooling and img2col against a copy, contractions
against torch.einsum, and tf32 against cuBLAS. Above 1, rocm_ck is faster.

usage: convolution.py [dense] [streaming] [products]
"""

import ctypes as c
import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from harness import Library, Work, microseconds, relative_error

# Batch, input channels, output channels, the input's edge, the filter's edge, and the stride.
Layer = tuple[int, int, int, int, int, int]


def resnet50(n: int = 64) -> list[Layer]:
    layers = [(n, 3, 64, 224, 7, 2), (n, 64, 64, 56, 1, 1)]
    for width, edge in ((64, 56), (128, 28), (256, 14), (512, 7)):
        if width > 64:
            layers.append((n, 2 * width, width, 2 * edge, 1, 1))
            layers.append((n, width, width, 2 * edge, 3, 2))
            layers.append((n, 2 * width, 4 * width, 2 * edge, 1, 2))
        layers.append((n, width, width, edge, 3, 1))
        layers.append((n, width, 4 * width, edge, 1, 1))
        layers.append((n, 4 * width, width, edge, 1, 1))
    return layers


def unet(n: int = 8) -> list[Layer]:
    """Of Stable Diffusion 1.5, on latents of 64x64."""
    blocks = [(320, 320, 64), (320, 640, 32), (640, 640, 32), (640, 1280, 16), (1280, 1280, 16)]
    blocks += [(1280, 1280, 8), (2560, 1280, 8), (2560, 1280, 16), (1920, 640, 32), (960, 320, 64)]
    others = [(n, 320, 320, 64, 3, 2), (n, 640, 640, 32, 3, 2), (n, 640, 320, 64, 1, 1)]
    return [(n, c_in, c_out, edge, 3, 1) for c_in, c_out, edge in blocks] + others


class Tensor(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("data", c.c_void_p),
        ("dtype", c.c_char_p),
        ("rank", c.c_size_t),
        ("lengths", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
    )


class Operation:
    """Prepared with any workspace. Calling it queues it on PyTorch's stream."""

    def __init__(
        self,
        name: str,
        tensors: Mapping[str, torch.Tensor],
        scalars: Mapping[str, int] | None = None,
        fields: Sequence[str] = (),
    ) -> None:
        self.tensors, self.handle = tensors, c.c_void_p()
        texts = (c.c_char_p * (len(fields) + 1))(*(field.encode() for field in fields))
        library.check(
            library.api.rocm_ck_operation_create(
                library.catalog, name.encode(), texts, c.byref(self.handle)
            )
        )
        for key, tensor in tensors.items():
            numbers = c.c_int64 * tensor.dim()
            shape = numbers(*tensor.shape), numbers(*tensor.stride())
            plain = Tensor(c.sizeof(Tensor), tensor.data_ptr(), None, tensor.dim(), *shape)
            self.call("bind", key.encode(), c.byref(plain))
        for key, value in (scalars or {}).items():
            self.call("set_integer", key.encode(), c.c_int64(value))
        self.call("prepare", library.device, c.c_int64(1 << 40))
        self.bytes = c.c_int64()
        self.call("workspace_size", c.byref(self.bytes))
        self.workspace = torch.empty(self.bytes.value, dtype=torch.uint8, device="cuda")

    def call(self, verb: str, *arguments: object) -> None:
        library.check(getattr(library.api, f"rocm_ck_operation_{verb}")(self.handle, *arguments))

    def __call__(self) -> None:
        stream = c.c_void_p(torch.cuda.current_stream().cuda_stream)
        self.call("run", c.c_void_p(self.workspace.data_ptr()), self.bytes, stream)


def images(*shape: int) -> torch.Tensor:
    n, channels, h, w = shape
    return torch.randn(n, h, w, channels, dtype=torch.half, device="cuda").permute(0, 3, 1, 2)


def with_depth(**tensors: torch.Tensor) -> dict[str, torch.Tensor]:
    return {name: tensor.unsqueeze(2) for name, tensor in tensors.items()}


def square(**values: int) -> dict[str, int]:
    return {f"{name}_{axis}": value for name, value in values.items() for axis in "hw"}


# Ours, where its result lands, and what PyTorch does instead.
Case = tuple[Operation, torch.Tensor, Work]


def convolutions(layer: Layer, groups: int = 1) -> dict[str, Case]:
    n, c_in, c_out, edge, taps, stride = layer
    pad, out = taps // 2, (edge - 1) // stride + 1
    x, dy = images(n, c_in, edge, edge), images(n, c_out, out, out)
    w = images(c_out, c_in // groups, taps, taps) / 16
    bias = torch.randn(c_out, dtype=torch.half, device="cuda")
    y, dx, dw = torch.empty_like(dy), torch.empty_like(x), torch.empty_like(w)
    scalars = square(stride=stride, pad=pad) | {"groups": groups}
    forward = partial(F.conv2d, x, w, None, stride, pad, 1, groups)

    def gradient(which: int) -> torch.Tensor:
        geometry = [stride] * 2, [pad] * 2, [1, 1], False, [0, 0], groups
        wanted = [which == 0, which == 1, False]
        return torch.ops.aten.convolution_backward(dy, x, w, None, *geometry, wanted)[which]

    tensors = with_depth(x=x, w=w, y=y)
    return {
        "forward": (Operation("conv_fwd", tensors, scalars), y, forward),
        "bias and ReLU": (
            Operation("conv_fwd", tensors | {"bias": bias}, scalars | {"activation": 1}),
            y,
            lambda: forward().add_(bias[:, None, None]).relu_(),
        ),
        "data": (
            Operation("conv_bwd_data", with_depth(dy=dy, w=w, dx=dx), scalars),
            dx,
            partial(gradient, 0),
        ),
        "weight": (
            Operation("conv_bwd_weight", with_depth(x=x, dy=dy, dw=dw), scalars),
            dw,
            partial(gradient, 1),
        ),
    }


def compare(case: Case, peer: Work | None = None) -> tuple[float, float]:
    """Checks the result. Returns our time, and the peer's over ours."""
    ours, result, theirs = case
    result.fill_(torch.nan)
    ours()
    error = relative_error(result, theirs())
    assert error < 3e-3, f"the result is off by {error}"
    times = microseconds({"ours": ours, "theirs": peer or theirs}, repeats=4, rounds=3)
    return times["ours"], times["theirs"] / times["ours"]


def dense() -> None:
    for model, layers in (("ResNet-50", resnet50()), ("U-Net", unet())):
        ratios = defaultdict(list)
        for layer in layers:
            cases = convolutions(layer)
            if layer[1] == 3:
                del cases["data"]  # no model needs the gradient of its images
            # One kernel that applies only the ReLU, which favours cuDNN.
            peers = {"bias and ReLU": lambda plain=cases["forward"][2]: plain().relu_()}
            cells = []
            for name, case in cases.items():
                time, ratio = compare(case, peers.get(name))
                ratios[name].append(ratio)
                cells.append(f"{name} {time:6.1f} us {ratio:.2f}")
            print(f"{layer!s:32}", *cells, sep=" | ", flush=True)
        for name, values in ratios.items():
            mean = statistics.geometric_mean(values)
            print(f"{model}, {name}: geometric mean {mean:.2f}, worst {min(values):.2f}")


def against_copy(name: str, case: Case) -> None:
    """The copy reads and writes as many bytes in all as the operation's tensors have."""
    half = sum(tensor.nbytes for tensor in case[0].tensors.values()) // 32 * 16
    source, target = (torch.empty(half, dtype=torch.uint8, device="cuda") for _ in range(2))
    time, ratio = compare(case, partial(target.copy_, source))
    print(f"{name:56} {time:7.1f} us  {ratio:.2f} of a copy", flush=True)


def streaming() -> None:
    for n, channels, edge, taps, stride in (
        (128, 32, 112, 3, 1),
        (128, 96, 112, 3, 2),
        (128, 144, 56, 3, 1),
        (256, 576, 14, 3, 1),
        (128, 240, 28, 5, 1),
        (128, 96, 56, 7, 1),
    ):
        layer = n, channels, channels, edge, taps, stride
        for name, case in convolutions(layer, channels).items():
            against_copy(f"depthwise {layer}, {name}", case)
    for shape, window, stride, pad in (
        ((128, 64, 112, 112), 3, 2, 1),
        ((64, 256, 56, 56), 2, 2, 0),
        ((128, 256, 28, 28), 3, 1, 1),
    ):
        x = images(*shape)
        scalars = square(window=window, stride=stride, pad=pad)
        for op, function in (("Max", F.max_pool2d), ("Average", F.avg_pool2d)):
            theirs = partial(function, x, window, stride, pad)
            y = torch.empty_like(theirs())
            ours = Operation("pool", with_depth(x=x, y=y), scalars, [f"op={op}"])
            against_copy(f"{op} pool {shape}, {window} by {stride}", (ours, y, theirs))
    for shape in ((32, 64, 56, 56), (8, 320, 64, 64)):
        x = images(*shape)
        n, channels, h, w = shape
        columns = x.new_empty(n, h * w, 9, channels).permute(0, 3, 2, 1)
        tensors = with_depth(x=x) | {"columns": columns}
        ours = Operation("img2col", tensors, square(window=3, pad=1))
        unfold = partial(lambda x, like: F.unfold(x, 3, padding=1).view(like.shape), x, columns)
        against_copy(f"img2col {shape}", (ours, columns, unfold))


def products() -> None:
    for equation, lengths in (
        ("bqhd,bkhd->bhqk", dict(b=8, q=1024, k=1024, h=16, d=64)),
        ("bhqk,bkhd->bqhd", dict(b=8, q=1024, k=1024, h=16, d=128)),
        ("imjk,jnk->imn", dict(i=32, m=256, j=16, k=128, n=2048)),
        ("aibj,cidj->abcd", dict(a=32, b=128, c=16, d=256, i=32, j=64)),
        ("kaib,kcid->abcd", dict(a=32, b=128, c=16, d=256, i=16, k=128)),
        ("aibj,cidj->abcd", dict(a=48, b=48, c=48, d=48, i=48, j=48)),
    ):
        shapes = ([lengths[x] for x in part] for part in equation.replace("->", ",").split(","))
        a, b, out = (torch.randn(shape, dtype=torch.half, device="cuda") for shape in shapes)
        ours = Operation("contraction", {"a": a, "b": b, "c": out}, {}, [f"equation={equation}"])
        time, ratio = compare((ours, out, partial(torch.einsum, equation, a, b)))
        print(f"{equation} {tuple(lengths.values())!s:32} {time:7.1f} us  {ratio:.2f} of einsum")
    torch.backends.cuda.matmul.allow_tf32 = True
    a, b, out = (torch.randn(4096, 4096, device="cuda") for _ in range(3))
    for name, rhs in (("a b^T", b.T), ("a b", b)):
        ours = Operation("gemm_tf32", {"a": a, "b": rhs, "c": out})
        time, ratio = compare((ours, out, partial(torch.mm, a, rhs)))
        print(f"tf32 {name:6} at 4096 cubed {time:7.1f} us  {ratio:.2f} of cuBLAS", flush=True)


library = Library()
torch.backends.cudnn.benchmark = True
if __name__ == "__main__":
    for part in (dense, streaming, products):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
