"""Runs the benchmarks and prints Markdown tables. docs/benchmarks.md describes the method."""

import argparse
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import download_size

HERE = Path(__file__).resolve().parent
COUNTS = (100, 1_000, 10_000, 100_000)

parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
parser.add_argument("--other-library", help="another library with the kpack C API")
parser.add_argument("--other-packer", help="a command that is given OUTPUT and DIRECTORY")
parser.add_argument("--only", choices=["packs", "size", "loader", "schema"])
parser.add_argument(
    "--library",
    type=Path,
    action="append",
    help="for the size part, in place of Debian's: a fat binary, or a directory of code objects",
)
parser.add_argument(
    "--targets",
    default="gfx1100,gfx1101,gfx1102",
    help="for --library: one GPU, and then its siblings",
)
options = parser.parse_args()
build = options.build.resolve()
tool = build / "bin/rocm-ck"
probes = build / "tests/bench"
support = build / "tests/support"
libraries = {"rocm_ck": build / "lib/rocm_ck/compat/librocm_kpack.so.0"}
if options.other_library:
    libraries["other"] = options.other_library


def numbers(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return [
        float(x) for x in subprocess.check_output(list(map(str, command)), env=environment).split()
    ]


def measure(*command):
    """Wall seconds and peak MiB."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-o", report.name, "-f", "%e %M", *map(str, command)]
        subprocess.run(timed, check=True, stdout=subprocess.DEVNULL)
        seconds, kib = report.read().split()
    return float(seconds), int(kib) / 1024


def heading(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def compare(title, unit, values):
    """Lower is better; the second value may be missing."""
    texts = [f"{value:,.{2 if value < 10 else 0}f} {unit}" for value in values]
    ratio = [f"{values[1] / values[0]:,.2f}"] if len(values) > 1 else ["", ""]
    row(title, *texts, *ratio)


def make_objects(directory, count):
    """Valid code objects of 5-20 KB: a small one, followed by a slice of real GPU code."""
    head = (support / "plain.objects/gfx942/second.co").read_bytes()
    pool = b"".join(path.read_bytes() for path in sorted(support.glob("schema.objects/*/*.co")))
    chance = random.Random(count)
    directory.mkdir()
    for index in range(count):
        size = chance.randint(5_000, 20_000) - len(head)
        start = chance.randrange(len(pool) - size)
        body = head + pool[start : start + size] + str(index).encode()
        (directory / f"k#{index}.co").write_bytes(body)


def first_get(pack, count, names):
    """For each library: median microseconds, and MiB added by open. The runs alternate."""
    runs = {name: [] for name in names}
    for turn in range(21):
        for name in names:
            index = (2 * turn + 1) * count // 42
            runs[name].append(numbers(probes / "pack_probe", "first", libraries[name], pack, index))
    medians = [
        [statistics.median(column) for column in zip(*run, strict=True)] for run in runs.values()
    ]
    return [ns / 1e3 for ns, _ in medians], [added / 2**20 for _, added in medians]


def plot(times):
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.hashsalt": "", "svg.fonttype": "none"})
    figure, axes = pyplot.subplots(figsize=(6, 3.4), layout="constrained")
    for name, series in zip(libraries, zip(*times, strict=True), strict=True):
        axes.loglog(
            COUNTS, series, marker="o", label=name if name == "rocm_ck" else "other library"
        )
    axes.set(xlabel="entries in the pack", ylabel="open and first get (µs)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(build / "first-get.svg", metadata={"Date": None})
    print(f"\nThe plot is {build / 'first-get.svg'}.")


def small_kernels(work, packers):
    (work / "small").mkdir()
    flags = (
        "-x hip -O3 -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output -fuse-cuid=none"
    )

    def compile_one(index):
        command = ["clang++-22", *flags.split(), "--offload-arch=gfx942", f"-DINDEX={index}"]
        subprocess.run(
            [*command, HERE / "small_kernel.hip", "-o", work / f"small/k#{index}.co"], check=True
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, range(200)))
    sizes = []
    for index, packer in enumerate([[tool, "pack", "--compact", "-o"], *packers[1:]]):
        measure(*packer, work / f"small{index}.kpack", work / "small")
        sizes.append((work / f"small{index}.kpack").stat().st_size / 1024)
    compare("200 small kernels, `--compact`: size", "KiB", sizes)
    compare(
        "The same: open and first get", "µs", first_get(work / "small0.kpack", 200, ["rocm_ck"])[0]
    )


def packs(work):
    packers = [[tool, "pack", "--level", "3", "-o"]]
    if options.other_packer:
        packers.append(shlex.split(options.other_packer))
    heading("Measure", "rocm_ck", "Other", "Other / rocm_ck")
    times = []
    for count in COUNTS:
        make_objects(work / str(count), count)
        os.sync()
        outputs = [work / f"{count}-{index}_gfx942.kpack" for index in range(len(packers))]
        costs = [
            measure(*packer, out, work / str(count))
            for packer, out in zip(packers, outputs, strict=True)
        ]
        os.sync()
        microseconds, mebibytes = first_get(outputs[0], count, libraries)
        times.append(microseconds)
        compare(f"Open and first get, {count:,} entries", "µs", microseconds)
        if count == 10_000:
            for foreign in outputs[1:]:
                compare(
                    "The same, from the other packer", "µs", first_get(foreign, count, libraries)[0]
                )
            warm = [
                numbers(probes / "pack_probe", "warm", path, outputs[0], count)
                for path in libraries.values()
            ]
            titles = ["Each later get", "Bare zstd on those frames", "Per get, on two threads"]
            for column, title in enumerate([*titles, "`kpack_load_code_object`, pack open"]):
                compare(title, "ns", [figures[column] for figures in warm])
    compare(f"Memory added by open, {count:,} entries", "MiB", mebibytes)
    compare(f"Packing {count:,} entries at level 3: wall time", "s", [cost[0] for cost in costs])
    compare("The same: peak memory", "MiB", [cost[1] for cost in costs])
    small_kernels(work, packers)
    plot(times)


def size(work):
    inputs = [
        download_size.Library(path.name, [path], options.targets.split(","))
        for path in options.library or []
    ] or download_size.debian_libraries(build / "bench-inputs")
    packer = shlex.split(options.other_packer or "")
    columns = [download_size.measure(each, build, packer, work) for each in inputs]
    heading("Measure", "Target", *(each.title for each in inputs))
    for key, title, target in download_size.ROWS:
        row(title, target, *(column.get(key, "") for column in columns))


def loader(work):
    heading("Measure", "Time")
    figures = numbers(
        probes / "loader_probe",
        "time",
        ROCM_CK_PATH=support / "packs",
        ROCM_CK_HIP_LIBRARY=probes / "libnull_hip.so",
    )
    titles = ["Calling the stub directly", "Launching a GEMM, checks included"]
    titles += [
        "Launching a plain kernel, checks included",
        "A repeated request by Signature and size",
    ]
    for title, nanoseconds in zip(titles, figures, strict=True):
        row(title, f"{nanoseconds:.0f} ns")

    programs = {"An empty C++ program, start to exit": (probes / "empty_program", work)}
    for count in (100, 10_000):
        (work / f"packs{count}").mkdir()
        real = support / "schema.objects/gfx942/gemm_f16.co"
        numbers(probes / "loader_probe", "install", work / f"packs{count}", real, count)
        programs[f"One answer, 17 packs of {count:,} kernels"] = (
            probes / "first_answer",
            work / f"packs{count}",
        )
    runs = {title: [] for title in programs}
    for _ in range(301):
        for title, (program, directory) in programs.items():
            start = time.perf_counter()
            _, status = os.waitpid(
                os.posix_spawn(program, [program], {"ROCM_CK_PATH": str(directory)}), 0
            )
            runs[title].append(time.perf_counter() - start)
            assert status == 0, title
    for title, seconds in runs.items():
        row(title, f"{statistics.median(seconds) * 1e6:,.0f} µs")


def schema(work):
    lines = ["#include <rocm_ck/gemm_spec.hpp>", "using namespace rocm_ck;"]
    for index in range(100):
        ops = f'GemmOp{{"A", "B", "C"}}, AddOp{{"C", "b{index}", "D"}}, ReluOp{{"D", "E"}}'
        tiles = f"{{{32 << index % 4}, 128, 32}}, {{2, 2, 1}}, {{16, 16, 16}}, {index + 1}"
        signature = f"{{.dtype = DataType::FP16, .ops = {{{ops}}}}}"
        spec = f"makeSpec({signature}, {{{tiles}}}, TargetSet::cdna())"
        lines.append(f"constexpr auto spec{index} = {spec};")
    (work / "specs.cpp").write_text("\n".join(lines))
    command = ["g++", "-std=c++20", f"-I{HERE}/../../rocm_ck/include", "-c", work / "specs.cpp"]
    heading("Measure", "Time")
    seconds = min(measure(*command, "-o", os.devnull)[0] for _ in range(3))
    row("Compiling `gemm_spec.hpp` and 100 specs with g++", f"{seconds:.2f} s")


for part in (packs, size, loader, schema):
    if options.only in (None, part.__name__):
        print(f"Running the {part.__name__} benchmarks", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=build) as directory:
            part(Path(directory))
