"""What one GPU's code costs to download, write and read, on real libraries."""

import filecmp
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROWS = [
    ("objects", "One GPU's objects; without debug information", ""),
    ("amd", "AMD's: zstd level 3, each object by itself", ""),
    ("solid", "One solid `zstd -19` frame, without debug information", ""),
    ("compact", "`--compact --strip-debug`", ""),
    ("debug", "The debug pack", ""),
    ("to_solid", "Compact / solid", "at most 0.85"),
    ("to_amd", "Compact / AMD's", "0.16 on ggml"),
    ("siblings", "With its siblings in one pack / solid for one", "1.5 on ggml"),
    ("first", "Open and first get, beyond a second get: median; worst", "under 30 ms"),
    ("first_memory", "The same: most memory beyond the object", "under 32 MiB"),
    ("all", "Getting every entry, shuffled; with its siblings", "200 MB/s"),
    ("cached", "The same: cached afterwards", "at most 128 MiB"),
    ("writing", "Writing, CPU time; `zstd -19`'s", "no slower"),
    ("cores", "Cores busy while writing", "all"),
    ("memory", "Peak memory while writing, by bytes of objects", "the same"),
]


@dataclass
class Library:
    title: str
    inputs: list[Path]
    targets: list[str]  # one GPU, and then its siblings
    also_whole: bool = False  # whether to pack all its GPUs too, to see memory at that size


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    mebibytes: float


def run(*command: object) -> Cost:
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-o", report.name, "-f", "%U %S %e %M", *map(str, command)]
        subprocess.run(timed, check=True, stdout=subprocess.DEVNULL)
        user, system, wall, kib = map(float, report.read().split())
    return Cost(user + system, wall, kib / 1024)


def output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def debian_package(name: str, suite: str, cache: Path) -> Path:
    """Unpacks it from this system's mirror, with package lists of its own. Installs nothing."""
    unpacked = cache / name
    if unpacked.exists():
        return unpacked
    print(f"Downloading {name} from Debian {suite}", file=sys.stderr)
    mirrors = output("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        sys.exit("apt knows no Debian mirror: run apt-get update, or give --library")
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as directory:
        apt = Path(directory)
        (apt / "lists/partial").mkdir(parents=True)
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (apt / "sources.list").write_text(f"deb [signed-by={keyring}] {mirrors[0]} {suite} main\n")
        settings = {
            "Dir::Etc::SourceList": apt / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": apt / "lists",
            "Dir::State::Status": os.devnull,
            "Dir::Cache": apt,
            "APT::Sandbox::User": "root",
        }
        command = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for action in (["update"], ["download", name]):
            subprocess.run(command + action, cwd=apt, check=True, stdout=sys.stderr)
        run("dpkg-deb", "--extract", next(apt.glob("*.deb")), apt / "files")
        (apt / "files").rename(unpacked)
    return unpacked


def debian_libraries(cache: Path) -> list[Library]:
    def files(name: str, suite: str, *patterns: str) -> list[Path]:
        root = debian_package(name, suite, cache)
        return [path for each in patterns for path in root.rglob(each) if not path.is_symlink()]

    rdna3 = ["gfx1100", "gfx1101", "gfx1102"]
    kernel_files = [f"*{target}.{suffix}" for target in rdna3 for suffix in ("co", "hsaco")]
    ggml = files("libggml0-backend-hip", "sid", "libggml-hip.so*")
    blas = files("librocblas4", "sid", "librocblas.so*", *kernel_files)
    sparse = files("librocsparse0", "bookworm", "librocsparse.so*")
    return [
        Library("ggml", ggml, rdna3, also_whole=True),
        Library("rocBLAS", blas, rdna3),
        Library("rocSPARSE", sparse, ["gfx90a:xnack+", "gfx90a:xnack-"]),
    ]


def objects_in(directory: Path) -> list[Path]:
    return sorted(directory.rglob("*.co"))


def size_of(*files: Path) -> int:
    return sum(file.stat().st_size for file in files)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.{2 if size < 1e7 else 0 if size > 5e7 else 1}f} MB"


def reading(build: Path, pack: Path, family: Path) -> dict[str, str]:
    probe = build / "tests/bench/compact_probe"

    def figures(*arguments: object, turns: int = 3) -> list[float]:
        runs = [map(float, output(probe, *arguments).split()) for _ in range(turns)]
        return [statistics.median(column) for column in zip(*runs, strict=True)]

    firsts = []
    for each in (pack, family):
        entries = json.loads(output(build / "bin/rocm-ck", "ls", "--json", each))["entries"]
        sample = entries[:: len(entries) // 25 + 1]
        firsts += [figures("first", each, entry["name"], entry["target"]) for entry in sample]
    beyond = [first - second for first, second, _ in firsts]
    alone, together = figures("all", pack), figures("all", family)
    return {
        "first": f"{statistics.median(beyond):.0f}; {max(beyond):.0f} ms",
        "first_memory": f"{max(added for _, _, added in firsts):.0f} MiB",
        "all": f"{alone[0]:,.0f}; {together[0]:,.0f} MB/s",
        "cached": f"{alone[1]:.0f}; {together[1]:.0f} MiB",
    }


def measure(library: Library, build: Path, amd_packer: list[str], scratch: Path) -> dict[str, str]:
    print(f"Measuring {library.title}", file=sys.stderr)
    tool = build / "bin/rocm-ck"
    work = Path(tempfile.mkdtemp(dir=scratch))
    run(tool, "pack", "--level", "1", "-o", work / "all.kpack", *library.inputs)
    run(tool, "extract", work / "all.kpack", "-o", work / "all")
    family = [work / "all" / target for target in library.targets]
    if missing := [each.name for each in family if not each.exists()]:
        sys.exit(f"{library.title} has no code for {', '.join(missing)}: see --targets")
    one = family[0]

    # AMD's format is our default one without the index, which level 3 then stands in for.
    run(*(amd_packer or [str(tool), "pack", "--level", "3", "-o"]), work / "amd.kpack", one)
    run(tool, "pack", "-o", work / "bare.kpack", "--debug-pack", work / "debug", one)
    run(tool, "extract", work / "bare.kpack", "--debug-pack", work / "debug", "-o", work / "back")
    for original, restored in zip(objects_in(one), objects_in(work / "back"), strict=True):
        assert filecmp.cmp(original, restored, shallow=False), restored
    run(tool, "extract", work / "bare.kpack", "-o", work / "bare")
    with (work / "joined").open("wb") as joined:
        joined.writelines(path.read_bytes() for path in objects_in(work / "bare"))
    zstd = run("zstd", "-q", "-19", "--single-thread", work / "joined")

    packs = {"one": [one], "family": family}
    if library.also_whole:
        packs["whole"] = sorted((work / "all").iterdir())
    costs = {}
    memory = []
    for name, inputs in packs.items():
        costs[name] = run(tool, "pack", "--compact", "--strip-debug", "-o", work / name, *inputs)
        entries = json.loads(output(tool, "ls", "--json", work / name))["entries"]
        packed = megabytes(sum(entry["size"] for entry in entries))
        memory.append(f"{costs[name].mebibytes:.0f} MiB for {packed}")

    amd, solid, compact = (size_of(work / name) for name in ("amd.kpack", "joined.zst", "one"))
    column = reading(build, work / "one", work / "family") | {
        "objects": f"{megabytes(size_of(*objects_in(one)))}; {megabytes(size_of(work / 'joined'))}",
        "amd": megabytes(amd),
        "solid": megabytes(solid),
        "compact": megabytes(compact),
        "debug": megabytes(size_of(work / "debug")),
        "to_solid": f"{compact / solid:.2f}",
        "to_amd": f"{compact / amd:.3f}",
        "siblings": f"{size_of(work / 'family') / solid:.2f}",
        "writing": f"{costs['one'].cpu_seconds:.0f}; {zstd.cpu_seconds:.0f} s",
        "cores": f"{costs['family'].cpu_seconds / costs['family'].wall_seconds:.1f}",
        "memory": ", ".join(memory),
    }
    shutil.rmtree(work)
    return column
