"""Decoding against PyTorch's FlashAttention-2 back end and against a copy, in one run.

usage: decoding.py [--splits]    which also tries other numbers of splits than the chosen one
"""

import itertools
import math
import sys
from dataclasses import dataclass

import torch
from harness import Library, Work, make_args, microseconds, relative_error

PAGE = 16
CACHE_BYTES = 200 << 20  # what a contender walks through, so that L2 does not serve it
flash = torch.ops.aten._scaled_dot_product_flash_attention


@dataclass
class Shape:
    batch: int
    keys: int
    heads: int = 32
    key_heads: int = 8
    size: int = 128
    tokens: int = 1  # of each sequence

    @property
    def latent(self) -> bool:
        return self.size == 576

    @property
    def bytes(self) -> int:
        return self.batch * self.keys * self.key_heads * self.size * (2 if self.latent else 4)


class Problem:
    """Several layers' caches, which calls take in turn."""

    def __init__(self, library: Library, shape: Shape) -> None:
        self.library, self.shape = library, shape
        self.operations = library.operations()
        self.layers = min(-(-CACHE_BYTES // shape.bytes), 24)
        dims = (self.layers, shape.batch, shape.keys, shape.key_heads, shape.size)
        self.k = torch.randn(dims, device="cuda", dtype=torch.bfloat16)
        self.v = self.k[..., :512] if shape.latent else torch.randn_like(self.k)
        self.q = self.k.new_empty(shape.batch * shape.tokens, shape.heads, shape.size).normal_()
        self.out = self.q.new_empty(*self.q.shape[:2], self.v.shape[-1])
        self.lengths = torch.full((shape.batch,), shape.keys, device="cuda", dtype=torch.int32)
        self.partials = torch.empty(8 << 20, device="cuda")
        pages = torch.randperm(shape.batch * shape.keys // PAGE, device="cuda", dtype=torch.int32)
        self.table = pages.view(shape.batch, -1)

    def expected(self, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """Of the last sequence, from its [key, head, size]."""
        shape = self.shape
        q = self.q[-shape.tokens :].float().unflatten(1, (shape.key_heads, -1))
        scores = torch.einsum("thgd,khd->hgtk", q, k.float()) / math.sqrt(shape.size)
        hidden = torch.ones_like(scores[0, 0], dtype=torch.bool).triu(shape.keys - shape.tokens + 1)
        weights = scores.masked_fill(hidden, -math.inf).softmax(-1)
        return torch.einsum("hgtk,khd->thgd", weights, v.float()).flatten(1, 2)

    def ours(self, paged: bool = True, fp8: bool = False, splits: int = 0, room: int = 0) -> Work:
        """With `room`, the page table has that many more entries for each sequence."""
        shape, k, v = self.shape, self.k, self.v
        if fp8:
            k = k.to(torch.float8_e4m3fn)
            v = k[..., :512] if shape.latent else v.to(torch.float8_e4m3fn)
        if paged:
            k, v = (cache.flatten(1, 2).unflatten(1, (-1, PAGE)) for cache in (k, v))
        table = torch.nn.functional.pad(self.table, (0, room)) if paged else None
        rest = [self.lengths, None, table, None, None, self.out, None, None, None, self.partials]
        layers = itertools.cycle(
            make_args([self.q, k[i], v[i], *rest], [0.0, 0.0, -1, 0, splits])
            for i in range(self.layers)
        )
        name = f"fmha_fwd_paged_bf16{'_f8' * fp8}_{'latent' if shape.latent else 'd128'}"
        sizes = (shape.batch, len(self.q), shape.heads, shape.key_heads, shape.size, v.shape[-1])
        kernel = self.library.select(self.operations[name], sizes)

        def work(keep: object = (k, v, table)) -> None:
            self.library.launch(kernel, next(layers))

        self.out.fill_(math.nan)
        work()
        last = (
            cache[0].view(torch.uint8)[self.table[-1]].view(cache.dtype).flatten(0, 1)
            if paged
            else cache[0, -1]
            for cache in (k, v)
        )
        error = relative_error(self.out[-shape.tokens :], self.expected(*last))
        if not error < torch.finfo(torch.bfloat16).eps:
            raise SystemExit(f"{self.library.name_of(kernel)}, {shape}: an error of {error}")
        return work

    def theirs(self) -> Work:
        q = self.q.unflatten(0, (self.shape.batch, -1)).transpose(1, 2)
        layers = itertools.cycle(zip(self.k.transpose(2, 3), self.v.transpose(2, 3), strict=True))
        return lambda: flash(q, *next(layers), 0.0, self.shape.tokens > 1)

    def time(self, contenders: dict[str, Work]) -> dict[str, float]:
        return microseconds(contenders, repeats=max(self.layers, 2), rounds=5)


def copy_rate() -> float:
    """Bytes read and written in a microsecond, by the faster of the driver and a kernel."""
    source, copy = torch.randn(2, 1 << 28, device="cuda")
    times = microseconds(
        {"driver": lambda: copy.copy_(source), "kernel": lambda: torch.neg(source, out=copy)}
    )
    return 2 * source.nbytes / min(times.values())


def time_ragged(library: Library) -> None:
    problem = Problem(library, Shape(16, 32000))
    contenders = {"chosen": problem.ours(), "2 splits": problem.ours(splits=2)}
    problem.lengths[1:] = 1000
    print("One sequence of 32000 and 15 of 1000, in us:", problem.time(contenders))


def main() -> None:
    library = Library()
    copy = copy_rate()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"A copy moves {copy / 1e6:.2f} TB/s")
    for shape in (
        *(Shape(batch, keys) for batch in (1, 4, 16, 64) for keys in (2000, 8000, 32000)),
        Shape(3, 5008, 28, 4),
        Shape(40, 3008, 64, 8),
        Shape(8, 16000, 8, 1),
        Shape(16, 8000, 64, 8, 64),
        Shape(16, 8000, 16, 8, 256),
        Shape(32, 8000, 16, 1, 576),
        Shape(32, 8000, 128, 1, 576),
        Shape(2, 4096, tokens=4096),
    ):
        problem = Problem(library, shape)
        contenders = {"paged": problem.ours(), "contiguous": problem.ours(paged=False)}
        contenders["long table"] = problem.ours(room=8192)
        contenders["fp8"] = problem.ours(fp8=True)
        if not shape.latent:
            contenders["FA-2"] = problem.theirs()
        if "--splits" in sys.argv and shape.tokens == 1:
            for per_unit in (1, 2, 4, 6):
                splits = min(max(132 * per_unit // (shape.batch * shape.key_heads), 1), 128)
                contenders[f"{splits} splits"] = problem.ours(splits=splits)
                contenders[f"fp8 {splits}"] = problem.ours(fp8=True, splits=splits)
        times = problem.time(contenders)
        ours = times.pop("paged")
        print(
            f"{shape.batch:2} x {shape.tokens} x {shape.keys:5}, {shape.heads}/{shape.key_heads}"
            f" heads of {shape.size}: {shape.bytes / 1e6:5.0f} MB {ours:7.1f} us,"
            f" {shape.bytes / ours / copy:.2f} of copy; time of",
            ", ".join(f"{name} {time / ours:.2f}" for name, time in times.items()),
            flush=True,
        )
    time_ragged(library)


if __name__ == "__main__":
    main()
