"""Compares the installed PyTorch with split and pruned copies of its libtorch_cuda.so, on a GPU.

usage: pytorch_test.py BUILD_DIRECTORY [ROUNDS]

It fails if a result differs. Sizes, times and memory are only printed. It needs torchvision and
transformers too.
"""

import importlib.util
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
TOOL = BUILD / "bin/rocm-ck"
WORKLOAD = Path(__file__).with_name("pytorch_workload.py")
LIBRARY = "torch/lib/libtorch_cuda.so"
FORMS = ("fat", "split", "pruned")


def skip(reason):
    print("skipped:", reason)
    sys.exit(77)


def mirror(packages, site):
    """A site directory of links, which lacks only the library."""
    site.mkdir()
    subprocess.run(["cp", "-rs", packages / "torch", site], check=True)
    (site / "nvidia").symlink_to(packages / "nvidia")
    (site / LIBRARY).unlink()


def tool_on_two_cores(*arguments):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    start = time.perf_counter()
    command = ["taskset", "-c", cores, TOOL, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    print(f"{arguments[0]}: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB")


def launch(site, workload):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    command = [sys.executable, WORKLOAD, workload]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def run(site, workload):
    done = launch(site, workload)
    assert done.returncode == 0, done.stderr
    assert "rocm_ck" not in done.stderr, done.stderr
    report = json.loads(done.stdout.splitlines()[-1])
    assert report["library"] == str(site / LIBRARY)
    return report


def prepare(packages, root, gpu):
    for form in FORMS:
        mirror(packages, root / form)
    fat = shutil.copy(packages / LIBRARY, root / "fat" / LIBRARY)
    shim = f"--link-shim={BUILD}/lib/librocm_ck_shim.so.0"
    tool_on_two_cores("split", fat, "-o", (root / "split" / LIBRARY).parent, shim)
    tool_on_two_cores("prune", fat, "-o", root / "pruned" / LIBRARY, "--keep", gpu)
    sizes = {form: (root / form / LIBRARY).stat().st_size for form in FORMS}
    part = next((root / "split/torch/lib/.kpack").glob(f"*_{gpu}.kpack"))
    sizes["split"] += part.stat().st_size
    print("bytes, with the code for", gpu, sizes)
    return part


def compare_start(root, rounds):
    runs = {form: [] for form in FORMS}
    for turn in range(rounds):
        for form in FORMS[turn % 3 :] + FORMS[: turn % 3]:
            runs[form].append(run(root / form, "first"))
    assert len({report["result"] for reports in runs.values() for report in reports}) == 1
    for key in ("seconds", "peak_mib", "gpu_mib"):
        medians = {form: statistics.median(report[key] for report in runs[form]) for form in FORMS}
        ratios = (f"{f} {medians[f]:.3f} ({medians[f] / medians['fat']:.3f})" for f in FORMS)
        print(f"first result, {key}:", ", ".join(ratios))


def compare_models(root):
    """The fat library runs twice, which shows that its results are repeatable."""
    forms = ("fat", *FORMS)
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda form: run(root / form, "models"), forms))
    for form, report in zip(forms, reports, strict=True):
        print(form, report["resnet"], report["llama"], f"{report['peak_mib']:.0f} MiB")
    assert len({(report["resnet"], report["llama"]) for report in reports}) == 1


def main():
    specs = [importlib.util.find_spec(name) for name in ("torch", "torchvision", "transformers")]
    if not all(specs):
        skip("torch, torchvision and transformers are not all installed")
    packages = Path(specs[0].origin).parent.parent
    devices = subprocess.run([TOOL, "devices"], capture_output=True, text=True, check=True).stdout
    gpu = re.search(r"sm_\d+", devices)
    if not gpu or not (packages / LIBRARY).exists():
        skip("there is no NVIDIA GPU, or PyTorch is not for CUDA")
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory).resolve()
        part = prepare(packages, root, gpu[0])
        compare_models(root)
        compare_start(root, int(sys.argv[2]) if len(sys.argv) > 2 else 9)

        part.unlink()
        done = launch(root / "split", "first")
        print(*(line for line in done.stderr.splitlines() if "rocm_ck:" in line or "Error" in line))
        assert f"{part} is missing" in done.stderr, done.stderr
        assert "no kernel image is available" in done.stderr, done.stderr


main()
