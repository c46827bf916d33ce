"""How close the selected GEMM kernel comes to the best installed one, on shapes not tuned for.

Usage: selection.py DIRECTORY [PATTERN]

`rocm-ck tune` writes two tables to DIRECTORY, unless they are there: one for its built-in shapes,
which selection may use, and one for other shapes, by which selection is judged.
"""

import collections
import ctypes as c
import os
import pathlib
import random
import statistics
import subprocess
import sys

Shape = tuple[int, ...]
Times = dict[tuple[str, int, Shape], dict[str, int]]
WORKSPACE_LIMIT = 1 << 40


def other_shapes() -> str:
    """Sizes spread evenly over the orders of magnitude. Every other M is ragged."""
    dice = random.Random(1)
    lines = []
    for index in range(60):
        m = round(2 ** dice.uniform(0, 13)) if index % 2 else 128 * round(2 ** dice.uniform(0, 6))
        n, k = (128 * round(2 ** dice.uniform(1.5, 6.8)) for _ in range(2))
        lines.append(f"{m} {n} {k}\n")
    return "".join(lines)


def read_times(table: pathlib.Path) -> Times:
    times: Times = collections.defaultdict(dict)
    for line in table.read_text().splitlines()[2:]:
        processor, _, operation, _, nanoseconds, *sizes, _, name = line.split()
        times[processor, int(operation, 16), tuple(map(int, sizes))][name] = int(nanoseconds)
    return times


def losses(times: Times) -> dict[int, list[float]]:
    """By operation: the selected kernel's time over the best one's, wherever there is a choice."""
    api = c.CDLL(os.environ.get("ROCM_CK_LIBRARY", "librocm_ck.so.0"))
    api.rocm_ck_records_get.restype = c.c_char_p
    catalog, answer = c.c_void_p(), c.c_void_p()
    api.rocm_ck_open(None, c.byref(catalog))
    ratios = collections.defaultdict(list)
    for (processor, operation, shape), by_name in times.items():
        problem = (c.c_int64 * len(shape))(*shape)
        request = (c.c_uint64 * 7)(
            0, 0, operation, 0, c.addressof(problem), len(shape), WORKSPACE_LIMIT
        )
        api.rocm_ck_query(catalog, processor.encode(), request, c.byref(answer))
        name = api.rocm_ck_records_get(answer, c.c_size_t(0), b"kernel").decode()
        api.rocm_ck_records_free(answer)
        if len(by_name) > 1:
            ratios[operation].append(by_name[name] / min(by_name.values()))
    api.rocm_ck_close(catalog)
    return ratios


def main() -> None:
    directory, pattern = pathlib.Path(sys.argv[1]), sys.argv[2:]
    tuned, judge = directory / "built-in.tuning", directory / "judge/other.tuning"
    shapes = judge.with_name("shapes.txt")
    judge.parent.mkdir(parents=True, exist_ok=True)
    shapes.write_text(other_shapes())
    for table, options in ((tuned, []), (judge, ["--shapes", str(shapes)])):
        if not table.exists():
            command = ["rocm-ck", "tune", "-o", str(table), *options, *pattern]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    known = read_times(tuned)
    times = {key: value for key, value in read_times(judge).items() if key not in known}

    print("| Selected by | Cases | Geometric mean | Worst operation | Worst case |")
    print("|---|--:|--:|--:|--:|")
    search_path = os.environ.get("ROCM_CK_PATH", "")
    for label, extra in (("The cost model alone", ""), ("The table", str(directory))):
        os.environ["ROCM_CK_PATH"] = f"{extra}:{search_path}"
        by_operation = losses(times).values()
        every = [ratio for ratios in by_operation for ratio in ratios]
        mean = statistics.geometric_mean(every)
        worst = max(map(statistics.geometric_mean, by_operation))
        print(f"| {label} | {len(every)} | {mean:.3f} | {worst:.3f} | {max(every):.2f} |")


if __name__ == "__main__":
    main()
