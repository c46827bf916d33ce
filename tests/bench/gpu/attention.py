"""Attention against PyTorch's cuDNN and FlashAttention-2 back ends, forward and backward.

usage: attention.py [--general]    which instead times the general kernels against the special ones
"""

import math
import sys
from dataclasses import dataclass

import torch
from harness import Args, Library, Work, make_args, microseconds, relative_error

BATCH, HEADS = 4, 16
TOP_LEFT_CAUSAL, GENERIC = 1, 3
flash_forward = torch.ops.aten._scaled_dot_product_flash_attention
flash_backward = torch.ops.aten._scaled_dot_product_flash_attention_backward
cudnn_forward = torch.ops.aten._scaled_dot_product_cudnn_attention
cudnn_backward = torch.ops.aten._scaled_dot_product_cudnn_attention_backward


@dataclass
class Problem:
    dtype: torch.dtype
    head_size: int
    length: int
    causal: bool

    def __post_init__(self) -> None:
        shape = (BATCH, self.length, HEADS, self.head_size)
        self.q, self.k, self.v, self.d_out, self.out, self.d_q, self.d_k, self.d_v = (
            torch.randn(shape, device="cuda", dtype=self.dtype).transpose(1, 2) for _ in range(8)
        )
        self.lse, self.row_sums = (torch.empty(self.q.shape[:3], device="cuda") for _ in range(2))
        self.accumulator = torch.empty(self.q.shape, device="cuda")
        self.saved = self.their_forward()
        self.stem = f"{'f16' if self.dtype == torch.float16 else 'bf16'}_d{self.head_size}"
        self.name = self.stem + ("_causal" if self.causal else "")

    def their_forward(self) -> tuple[torch.Tensor, ...]:
        return tuple(flash_forward(self.q, self.k, self.v, 0.0, self.causal))

    def their_backward(self) -> tuple[torch.Tensor, ...]:
        inputs = (self.d_out, self.q, self.k, self.v, *self.saved[:6])
        return tuple(flash_backward(*inputs, 0.0, self.causal, *self.saved[6:8]))

    def cudnn_forward(self) -> tuple[torch.Tensor, ...]:
        return tuple(cudnn_forward(self.q, self.k, self.v, None, True, 0.0, self.causal))

    def cudnn_backward(self) -> Work:
        out, lse, *lengths, seed, offset, _ = self.cudnn_forward()
        inputs = (self.d_out, self.q, self.k, self.v, out, lse, seed, offset, None, *lengths)
        return lambda: cudnn_backward(*inputs, 0.0, self.causal)

    def score_args(self, *others: torch.Tensor) -> Args:
        scale = self.head_size**-0.5
        scalars = [scale, scale * math.log2(math.e), HEADS, 1, 1.0, 1.0, 0, 0]
        tensors = [self.q, self.k, self.v, self.lse, *others]
        mask = (-1, 0, TOP_LEFT_CAUSAL) if self.causal else (-1, -1, GENERIC)
        return make_args(tensors, [*scalars, *mask])

    def select(self, library: Library, like: str) -> str:
        sizes = (BATCH, HEADS, HEADS, self.length, self.length, self.head_size, self.head_size)
        return library.name_of(library.select(library.operations()[like], sizes))

    def forward(self, library: Library, general: bool = False) -> Work:
        like = f"fmha_fwd_general_{self.stem}" if general else f"fmha_fwd_{self.name}"
        launches = {self.select(library, like): self.score_args(self.out)}
        return checked(library, launches, (self.out, self.lse), self.saved[:2])

    def backward(self, library: Library, general: bool = False) -> Work:
        main = f"fmha_bwd_general_{self.stem}" if general else f"fmha_bwd_dqdkdv_{self.name}"
        launches = {
            f"fmha_bwd_ograd_dot_o_{self.stem}": make_args(
                [self.out, self.d_out, self.row_sums], [1.0]
            ),
            self.select(library, main): self.score_args(
                self.d_out, self.row_sums, self.accumulator, self.d_k, self.d_v
            ),
            f"fmha_bwd_convert_dq_{self.stem}": make_args([self.accumulator, self.d_q]),
        }
        return checked(library, launches, (self.d_q, self.d_k, self.d_v), self.their_backward())

    def report(self, direction: str, products: int, ours: Work, peers: dict[str, Work]) -> None:
        times = microseconds({"ours": ours, **peers}, repeats=3, rounds=5)
        scores = BATCH * HEADS * self.length**2 / (2 if self.causal else 1)
        rate = 2e-6 * products * scores * self.head_size / times["ours"]
        print(
            f"{self.name:17} {self.length:5} {direction:8} {times['ours']:8.1f} us"
            f" {rate:4.0f} TFLOP/s",
            *(f"  {peer} {times[peer] / times['ours']:.2f}" for peer in peers),
        )


def checked(
    library: Library,
    launches: dict[str, Args],
    outputs: tuple[torch.Tensor, ...],
    expected: tuple[torch.Tensor, ...],
) -> Work:
    """Runs the kernels once, and compares their results with PyTorch's."""
    kernels = [(library.load(name), args) for name, args in launches.items()]

    def work() -> None:
        for kernel, args in kernels:
            library.launch(kernel, args)

    for output in outputs:
        output.fill_(math.nan)
    work()
    errors = [relative_error(*pair) for pair in zip(outputs, expected, strict=True)]
    if not all(error < torch.finfo(outputs[0].dtype).eps for error in errors):
        raise SystemExit(f"{', '.join(launches)}: relative errors of {errors}")
    return work


def main() -> None:
    library = Library()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for sizes in (
        (torch.bfloat16, 128, 4096, True),
        (torch.bfloat16, 128, 4096, False),
        (torch.bfloat16, 128, 1024, True),
        (torch.float16, 64, 4096, True),
        (torch.float16, 64, 4096, False),
        (torch.float16, 32, 4096, False),
        (torch.float16, 96, 4096, False),
        (torch.float16, 256, 4096, False),
    ):
        if "--general" in sys.argv:
            if sizes[1] in (64, 128):
                problem = Problem(*sizes)
                for direction, products in ((problem.forward, 2), (problem.backward, 5)):
                    special = {"special": direction(library)}
                    problem.report(direction.__name__, products, direction(library, True), special)
            continue
        problem = Problem(*sizes)
        peers: dict[str, Work] = {"FA-2": problem.their_forward, "cuDNN": problem.cudnn_forward}
        problem.report("forward", 2, problem.forward(library), peers)
        peers = {"FA-2": problem.their_backward, "cuDNN": problem.cudnn_backward()}
        problem.report("backward", 5, problem.backward(library), peers)


if __name__ == "__main__":
    main()
