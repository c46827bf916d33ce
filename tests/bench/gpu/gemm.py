"""GEMM against cuBLAS and cuBLASLt, with the kernel that the library selects."""

import ctypes as c
import random
import statistics

import torch
from harness import Library, Work, make_args, microseconds, relative_error

Size = tuple[int, int, int]
WORKSPACE_BYTES = 256 << 20
CACHE_BYTES = 50 << 20
BLOCK = 128
# By a kernel's stem: the types of its operands and of its output.
TYPES = {
    "f16": (torch.float16, torch.float16),
    "bf16": (torch.bfloat16, torch.bfloat16),
    "f16_bias_relu": (torch.float16, torch.float16),
    "f8ocp": (torch.float8_e4m3fn, torch.float16),
    "f8ocp_blockscale": (torch.float8_e4m3fn, torch.bfloat16),
    "i8": (torch.int8, torch.int32),
}
# N and K of the linear layers of Llama 3 8B, and of Qwen2.5 3B.
LAYERS = (
    (6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336),
    (2560, 2048), (2048, 2048), (22016, 2048), (2048, 11008),
)  # fmt: skip


class Product:
    """Random operands, and the ways to multiply them."""

    def __init__(self, stem: str, size: Size) -> None:
        m, n, k = self.size = size
        self.stem = stem
        dtype, out_dtype = TYPES[stem]
        spread = 30 if dtype == torch.int8 else 1
        self.a, rows = ((torch.randn(r, k, device="cuda") * spread).to(dtype) for r in (m, n))
        self.b = rows.t()
        self.out = torch.empty(m, n, device="cuda", dtype=out_dtype)
        self.one = torch.ones((), device="cuda")
        lhs, rhs = self.a.double(), self.b.double()
        self.others = []
        if stem == "f8ocp_blockscale":
            self.others = [torch.rand(r, k // BLOCK, device="cuda") for r in (m, n // BLOCK)]
            self.others[1] = self.others[1].t()
            lhs *= self.others[0].repeat_interleave(BLOCK, 1)
            rhs *= self.others[1].repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1)
        self.expected = lhs @ rhs
        if stem == "f16_bias_relu":
            self.others = [torch.randn(n, device="cuda", dtype=dtype).expand(m, n)]
            self.expected = (self.expected + self.others[0]).relu()
        self.workspace = torch.empty(WORKSPACE_BYTES, device="cuda", dtype=torch.uint8)
        self.args = make_args([self.a, self.b, self.out, *self.others])
        self.args.workspace_ptr = self.workspace.data_ptr()

    def theirs(self) -> None:
        """Without scales for blocks, and without the bias, both of which favours them."""
        if self.a.dtype == torch.float8_e4m3fn:
            torch._scaled_mm(self.a, self.b, self.one, self.one, out_dtype=self.out.dtype)
        elif self.a.dtype == torch.int8:
            torch._int_mm(self.a, self.b, out=self.out)
        else:
            torch.mm(self.a, self.b, out=self.out)
        if self.stem == "f16_bias_relu":
            self.out.relu_()

    def ours(self, library: Library, operation: int) -> tuple[str, Work]:
        """Runs the selected kernel once, and checks the result."""
        kernel = library.select(operation, self.size, WORKSPACE_BYTES)
        self.out.fill_(-99)
        library.launch(kernel, self.args)
        allowed = torch.finfo(self.out.dtype).eps if self.out.is_floating_point() else 0
        if not relative_error(self.out, self.expected) <= allowed:
            raise SystemExit(f"{library.name_of(kernel)} is wrong at {self.size}")
        return library.name_of(kernel), lambda: library.launch(kernel, self.args)


def random_sizes(count: int, seed: int) -> list[Size]:
    """Spread evenly over the orders of magnitude, and not powers of two but by chance."""
    draw = random.Random(seed)

    def length(low: int, high: int) -> int:
        return round(2 ** draw.uniform(low, high))

    return [
        (length(0, 13), length(2, 8) * 64, length(2, 8) * draw.choice((64, 56)))
        for _ in range(count)
    ]


class Race:
    def __init__(self) -> None:
        self.library = Library()
        self.operations = self.library.operations()

    def run(self, stem: str, size: Size, repeats: int, rounds: int) -> tuple[float, str]:
        """Their time over ours, and a line that tells of it."""
        product = Product(stem, size)
        name, work = product.ours(self.library, self.operations[f"gemm_{stem}_small"])
        times = microseconds({"ours": work, "theirs": product.theirs}, repeats, rounds)
        m, n, k = size
        ratio = times["theirs"] / times["ours"]
        return ratio, (
            f"{m:5} {n:5} {k:5}  {name:42} {times['ours']:8.1f} us"
            f" {2e-6 * m * n * k / times['ours']:6.0f} TFLOP/s   theirs {times['theirs']:8.1f} us"
            f"   ratio {ratio:.2f}"
        )

    def one(self, stem: str, size: Size) -> None:
        print(self.run(stem, size, 10, 7)[1])

    def many(self, stem: str, label: str, sizes: list[Size]) -> None:
        results = [self.run(stem, size, 4, 3) for size in sizes]
        mean = statistics.geometric_mean(ratio for ratio, _ in results)
        print(f"{stem}, {len(sizes)} {label}: geometric mean {mean:.2f}; the worst is")
        print(min(results)[1])


class Int4Layer:
    """bf16 by int4 weights, against cuBLAS on the same weights in bf16.

    Both go round enough copies of their weights that none stays in cache, as in a model.
    """

    def __init__(self, size: Size) -> None:
        m, n, k = self.size = size
        self.copies = max(2, min(24, 2 * CACHE_BYTES // (n * k // 2) + 1))
        self.a = torch.randn(m, k, device="cuda", dtype=torch.bfloat16)
        self.out = torch.empty(m, n, device="cuda", dtype=torch.bfloat16)
        codes = torch.randint(-8, 8, (n, k), device="cuda", dtype=torch.int8)
        scales = torch.rand(n, k // BLOCK, device="cuda", dtype=torch.bfloat16)
        weights = codes.float() * scales.float().repeat_interleave(BLOCK, 1)
        self.expected = self.a.float() @ weights.t()
        packed = codes[:, 0::2] & 15 | codes[:, 1::2] << 4
        self.packed = [(packed.clone(), scales.clone()) for _ in range(self.copies)]
        self.wide = [weights.bfloat16().t() for _ in range(self.copies)]
        self.args = [make_args([self.a, w, self.out, s.t()]) for w, s in self.packed]
        for args in self.args:
            args.tensors[1].lengths[:2] = (k, n)
            args.tensors[1].strides[:2] = (1, k)

    def theirs(self) -> None:
        for weights in self.wide:
            torch.mm(self.a, weights, out=self.out)

    def ours(self, library: Library, kernel: c.c_void_p) -> Work:
        def work() -> None:
            for args in self.args:
                library.launch(kernel, args)

        self.out.fill_(-99)
        work()
        if not relative_error(self.out, self.expected) <= torch.finfo(torch.bfloat16).eps:
            raise SystemExit(f"{library.name_of(kernel)} is wrong at {self.size}")
        return work


def race_int4(race: Race) -> None:
    ratios = []
    for size in ((m, *layer) for layer in LAYERS for m in (1, 4, 16)):
        layer = Int4Layer(size)
        kernel = race.library.select(race.operations["gemm_bf16_i4_large"], size)
        times = microseconds(
            {"ours": layer.ours(race.library, kernel), "theirs": layer.theirs}, 1, 3
        )
        ratios.append((times["theirs"] / times["ours"], size))
    mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
    print(f"int4 weights, {len(ratios)} layers: geometric mean {mean:.2f}")
    print("the worst is {:.2f} at {}, the best {:.2f} at {}".format(*min(ratios), *max(ratios)))


def main() -> None:
    race = Race()
    print(torch.cuda.get_device_name())
    for stem in ("f16", "bf16", "f8ocp", "f8ocp_blockscale", "i8"):
        race.one(stem, (4096, 4096, 4096))
    for m in (1, 4, 16):
        race.one("f16", (m, 8192, 8192))
    for edge in (128, 256, 512, 768, 1024):
        race.one("f16_bias_relu", (edge, edge, edge))
    race.many("f16", "random sizes", random_sizes(40, seed=1))
    tokens = (1, 8, 32, 128, 512, 2048, 8192)
    race.many("bf16", "layers", [(m, *layer) for layer in LAYERS for m in tokens])
    for stem in ("f8ocp", "f8ocp_blockscale", "i8"):
        race.many(stem, "layers", [(m, *layer) for layer in LAYERS for m in tokens[2:6]])
    race_int4(race)


if __name__ == "__main__":
    main()
