"""GEMM against cuBLAS, and the selected kernel against the best installed one."""

import ctypes as c
import random
import statistics

import torch
from harness import Library, Work, make_args, microseconds, relative_error

WORKSPACE_BYTES = 256 << 20


class Product:
    """Random operands, and the ways to multiply them."""

    def __init__(self, size: tuple[int, int, int], dtype: torch.dtype, bias: bool = False) -> None:
        m, n, k = self.size = size
        self.a = torch.randn(m, k, device="cuda", dtype=dtype)
        self.b = torch.randn(n, k, device="cuda", dtype=dtype).t()
        self.out = torch.empty(m, n, device="cuda", dtype=dtype)
        self.bias = torch.randn(n, device="cuda", dtype=dtype).expand(m, n) if bias else None
        self.workspace = torch.empty(WORKSPACE_BYTES, device="cuda", dtype=torch.uint8)
        self.args = make_args([self.a, self.b, self.out, self.bias])
        self.args.workspace_ptr = self.workspace.data_ptr()
        self.expected = self.a.float() @ self.b.float()
        if self.bias is not None:
            self.expected = (self.expected + self.bias).relu()

    def cublas(self) -> None:
        torch.mm(self.a, self.b, out=self.out)
        if self.bias is not None:
            self.out.relu_()  # less work than adding the bias too, which favours cuBLAS

    def ours(self, library: Library, kernel: c.c_void_p) -> Work:
        """Runs it once, and checks the result."""
        self.out.fill_(float("nan"))
        library.launch(kernel, self.args)
        if not relative_error(self.out, self.expected) < torch.finfo(self.out.dtype).eps:
            raise SystemExit(f"{library.name_of(kernel)} is wrong at {self.size}")
        return lambda: library.launch(kernel, self.args)


def against_cublas(library: Library, operation: int, product: Product) -> None:
    kernel = library.select(operation, product.size, WORKSPACE_BYTES)
    times = microseconds({"ours": product.ours(library, kernel), "cuBLAS": product.cublas})
    m, n, k = product.size
    print(
        f"{m:5} {n:5} {k:5}  {library.name_of(kernel):28} {times['ours']:8.1f} us"
        f" {2e-6 * m * n * k / times['ours']:6.0f} TFLOP/s   cuBLAS {times['cuBLAS']:8.1f} us"
        f"   ratio {times['cuBLAS'] / times['ours']:.2f}"
    )


def random_sizes(count: int, seed: int) -> list[tuple[int, int, int]]:
    """Spread evenly over the orders of magnitude, and not powers of two but by chance."""
    draw = random.Random(seed)

    def length(low: int, high: int) -> int:
        return round(2 ** draw.uniform(low, high))

    return [
        (length(0, 13), length(2, 8) * 64, length(2, 8) * draw.choice((64, 56)))
        for _ in range(count)
    ]


def selection(library: Library, operation: int, names: list[str]) -> None:
    losses, ratios = [], []
    for size in random_sizes(40, seed=1):
        product = Product(size, torch.float16)
        contenders: dict[str, Work] = {"cuBLAS": product.cublas}
        for name in names:
            kernel = library.load(name)
            if library.workspace_size(kernel, size) <= WORKSPACE_BYTES:
                contenders[name] = product.ours(library, kernel)
        times = microseconds(contenders, repeats=4, rounds=3)
        chosen = times[library.name_of(library.select(operation, size, WORKSPACE_BYTES))]
        ratios.append(times.pop("cuBLAS") / chosen)
        losses.append(chosen / min(times.values()))
    print(
        f"{len(losses)} random sizes: the selected kernel takes"
        f" {statistics.geometric_mean(losses):.3f} of the best one's time"
        f" (worst {max(losses):.2f}), and reaches {statistics.geometric_mean(ratios):.2f} of cuBLAS"
    )


def main() -> None:
    library = Library()
    operations = library.operations()
    f16, bf16, fused = (
        operations[f"gemm_{stem}_small"] for stem in ("f16", "bf16", "f16_bias_relu")
    )
    print(torch.cuda.get_device_name())
    against_cublas(library, f16, Product((4096, 4096, 4096), torch.float16))
    against_cublas(library, bf16, Product((4096, 4096, 4096), torch.bfloat16))
    for m in (1, 2, 4, 8, 16):
        against_cublas(library, f16, Product((m, 8192, 8192), torch.float16))
    for edge in (128, 256, 512, 768, 1024):
        against_cublas(library, fused, Product((edge, edge, edge), torch.float16, bias=True))
    selection(library, f16, [name for name, key in operations.items() if key == f16])


if __name__ == "__main__":
    main()
