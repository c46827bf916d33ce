"""Holds the main loops of shipped AMD kernels to the counts in docs/amd.md.

usage: steady_loops.py LIBROCM_CK PACKS OBJECTS
"""

import re
import sys
from collections import deque
from pathlib import Path
from typing import NamedTuple

from instructions import Kernel, installed_kernels, output_of


class Counts(NamedTuple):
    """Of one wave, in one turn of a loop."""

    matrix: int
    loads: int
    cover: int  # the fewest matrix instructions between a load and its wait
    valu: int
    branches: int
    lds: int
    narrow_stores: int = 0  # to LDS, of 16 bits or fewer

    def keeps_to(self, limit: "Counts") -> bool:
        return (
            (self.matrix, self.loads) == (limit.matrix, limit.loads)
            and self.cover >= limit.cover
            and all(own <= most for own, most in zip(self[3:], limit[3:], strict=True))
        )


GEMMS = {
    "gfx908": Counts(64, 6, 32, 0, 2, 22),
    "gfx90a": Counts(128, 8, 64, 0, 2, 32),
    "gfx942": Counts(128, 8, 64, 0, 2, 32),
    "gfx950": Counts(128, 16, 64, 0, 2, 48),
    "gfx1100": Counts(64, 16, 32, 0, 2, 80),
    "gfx1201": Counts(64, 16, 32, 0, 2, 48),
}
LIMITS = {
    "gemm_f16_large": GEMMS,
    "gemm_bf16_large": {target: GEMMS[target] for target in GEMMS if target != "gfx908"},
    "fmha_fwd_f16_d128": {
        "gfx942": Counts(64, 8, 32, 250, 5, 41),
        "gfx950": Counts(32, 8, 16, 212, 5, 41),
        "gfx1100": Counts(64, 8, 32, 320, 5, 136),
        "gfx1201": Counts(64, 8, 32, 275, 5, 72),
    },
    "fmha_bwd_dqdkdv_f16_d128": {
        "gfx90a": Counts(80, 4, 32, 226, 13, 46),
        "gfx942": Counts(80, 4, 32, 160, 12, 42),
        "gfx950": Counts(40, 4, 16, 96, 12, 58),
        "gfx1201": Counts(40, 2, 16, 174, 20, 88),
    },
}
MATRIX = ("v_mfma", "v_wmma")
LOADS = ("buffer_load", "global_load", "flat_load", "scratch_load")
BRANCHES = ("s_branch", "s_cbranch")


def steady_turn(listing: str) -> list[str]:
    """The shortest round trip through all matrix instructions, so one without rare paths."""
    code: list[str] = []
    labels = {}
    for line in listing.splitlines():
        if label := re.fullmatch(r"<(L\d+)>:", line):
            labels[label[1]] = len(code)
        elif line.startswith("\t"):
            code.append(line.split("//")[0].strip())
    products = [at for at, text in enumerate(code) if text.startswith(MATRIX)]

    # A state is a place, and the matrix instructions on the way to it.
    start, goal = (products[0], 0), (products[0], len(products))
    came_from = {start: start}
    frontier = deque([start])
    while goal not in came_from:
        at, done = state = frontier.popleft()
        name, *operands = code[at].split()
        places = [] if name in ("s_branch", "s_endpgm") else [at + 1]
        places += [labels[operands[0]]] if name.startswith(BRANCHES) else []
        for place in places:
            after = (place, done + name.startswith(MATRIX))
            if after not in came_from and after[1] <= len(products):
                came_from[after] = state
                frontier.append(after)
    turn = []
    while goal != start:
        goal = came_from[goal]
        turn.append(code[goal[0]])
    return turn[::-1]


def loads_left_by(text: str) -> int | None:
    """How many loads an instruction leaves in flight, if it waits for any."""
    name, *operands = text.split()
    if name == "s_wait_loadcnt":
        return int(operands[0], 16)
    if name == "s_wait_loadcnt_dscnt":
        return int(operands[0], 16) >> 8
    counter = re.search(r"vmcnt\((\d+)\)", text)
    return int(counter[1]) if counter else None


def cover_of(turn: list[str]) -> int:
    """Loads return in order, so each has ended once no more are left than came after it."""
    covers = []
    for at in (at for at, text in enumerate(turn) if text.startswith(LOADS)):
        products = later_loads = 0
        for text in turn[at + 1 :] + turn:
            if (left := loads_left_by(text)) is not None and left <= later_loads:
                break
            products += text.startswith(MATRIX)
            later_loads += text.startswith(LOADS)
        covers.append(products)
    return min(covers, default=0)


def counts_of(listing: str) -> Counts:
    turn = steady_turn(listing)

    def count(prefixes: str | tuple[str, ...]) -> int:
        return sum(text.startswith(prefixes) for text in turn)

    narrow = tuple(f"ds_{verb}_b{bits}" for verb in ("write", "store") for bits in (8, 16))
    return Counts(
        matrix=count(MATRIX),
        loads=count(LOADS),
        cover=cover_of(turn),
        valu=count("v_") - count(MATRIX),
        branches=count(BRANCHES),
        lds=count("ds_"),
        narrow_stores=count(narrow),
    )


def check_the_counting() -> None:
    """On a loop that has every fault, and a rare path."""
    lines = (
        "<L0>:;\tglobal_load_b128;\tv_wmma;\ts_waitcnt vmcnt(0);\ts_cbranch_scc0 L1;\tv_mov;"
        "<L1>:;\tv_add;\tds_store_b16;\tv_wmma;\ts_cbranch_scc0 L0;\ts_endpgm"
    )
    counts = counts_of(lines.replace(";", "\n"))
    assert counts == Counts(2, 1, 1, 1, 2, 1, 1), counts
    for field, limit in (("cover", 2), ("valu", 0), ("branches", 1), ("narrow_stores", 0)):
        assert not counts.keeps_to(counts._replace(**{field: limit})), field


def examine(path: Path, kernel: Kernel, limit: Counts) -> bool:
    notes = output_of("llvm-readelf-22", "--notes", path).split("\n  - ")
    (note,) = (note for note in notes if f"ILm{kernel.fingerprint}ELi{kernel.main_pass}E" in note)
    about = dict(re.findall(r"^    \.(\w+): +(\S+)", note, flags=re.MULTILINE))
    symbols = map(
        str.split, output_of("llvm-nm-22", "--print-size", "--radix=d", path).splitlines()
    )
    ((start, size),) = ((int(row[0]), int(row[1])) for row in symbols if row[-1] == about["name"])
    only = (f"--start-address={start}", f"--stop-address={start + size}")
    plainly = ("-d", "--symbolize-operands", "--no-leading-addr")
    counts = counts_of(output_of("llvm-objdump-22", *plainly, *only, path))

    # Two waves share a SIMD: eight share a compute unit's LDS, and two have 512 registers.
    waves = int(about["max_flat_workgroup_size"]) // int(about["wavefront_size"])
    lds_kib = {"gfx950": 160, "gfx1100": 128, "gfx1201": 128}.get(kernel.target, 64)
    has_room = (
        int(about["vgpr_count"]) <= (128 if kernel.target == "gfx908" else 256)
        and int(about["group_segment_fixed_size"]) * 8 <= lds_kib * 1024 * waves
    )
    print(counts, "" if has_room else "has no room for two waves a SIMD")
    if not counts.keeps_to(limit):
        print("  does not keep to", limit)
    return has_room and counts.keeps_to(limit)


def main(library: str, packs: str, objects: str) -> int:
    check_the_counting()
    results = []
    for kernel in installed_kernels(library, Path(packs)):
        if limit := LIMITS.get(kernel.name, {}).get(kernel.target):
            print(kernel.target, kernel.name, end=" ")
            path = Path(objects, kernel.target, f"{kernel.entry}.co")
            results.append(examine(path, kernel, limit))
    if not results:
        print("skipped: none of these kernels was built for a target that has limits")
        return 77
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
