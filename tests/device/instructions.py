"""Holds the kernels of a directory of packs to what can be read from their code.

usage: instructions.py LIBROCM_CK DIRECTORY
"""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SYMBOL = r"_Z14rocm_ck_kernelILm(\d+)ELi(\d+)E"
ATTENTION_BACKWARD = ("fmha_bwd_dqdkdv", "fmha_bwd_general")
ATTENTION_PRODUCTS = ("fmha_fwd", "fmha_fwd_general", "fmha_fwd_paged", *ATTENTION_BACKWARD)
STREAMING = ("rowwise", "reduce", "block_quant", "embedding", "moe_smoothquant", "fused_moe_gemm")
CONVOLUTIONS = ("conv_fwd", "conv_bwd_data", "conv_bwd_weight")
CONTRACTIONS = ("contraction", "gemm_multi_abd", "gemm_tf32")
WINDOWS = (*CONVOLUTIONS, "pool", "img2col")
AMD_NAMES = {"FP32": "f32", "FP16": "f16", "BF16": "bf16", "I8": "iu?8"}
NVDISASM = shutil.which("nvdisasm") or shutil.which("nvdisasm", path="/usr/local/cuda/bin")


@dataclass
class Kernel:
    name: str
    family: str
    target: str
    pack: Path
    entry: str
    fingerprint: int
    spec: dict[str, Any]
    code: str = ""  # the lines of its main pass that the rules read
    is_named: bool = True  # its symbol has its name

    @property
    def processor(self) -> str:
        return self.target.split(":")[0]

    @property
    def dtypes(self) -> tuple[str, str]:
        """Those of the two operands of its products."""
        if self.family == "fmha_fwd_paged" and self.spec["cache_dtype"] != self.spec["dtype"]:
            return "FP16", "FP16"
        if self.family == "gemm_tf32":
            return "FP32", "FP32"
        if self.family != "gemm":
            return self.spec["dtype"], self.spec["dtype"]
        lhs, rhs = self.spec["physical_tensors"][:2]
        return lhs["dtype"], rhs["dtype"]

    @property
    def has_mx_scales(self) -> bool:
        return any(tensor["dtype"] == "E8M0" for tensor in self.spec.get("physical_tensors", []))

    @property
    def multiplies(self) -> bool:
        if self.family == "fused_moe_gemm":
            return self.spec["dtype"] in ("FP16", "BF16")  # fp8 is widened on some targets
        if self.family in CONVOLUTIONS:
            return bool(self.spec["method"] != "Depthwise")
        return self.family in ("gemm", *ATTENTION_PRODUCTS, *CONTRACTIONS)

    @property
    def main_pass(self) -> int:
        """These families first clear an accumulator. The others' second passes only add up."""
        return 1 if self.family in ATTENTION_BACKWARD else 0

    @property
    def wide_access(self) -> str | None:
        """What it must do 128 bits at a time. Padded kernels too do so where addresses allow."""
        if self.family == "elementwise":
            bits = [int(re.findall(r"\d+", self.spec[key])[0]) for key in ("dtype", "out_dtype")]
            return "store" if bits[0] < bits[1] else "load"
        return "load" if self.multiplies or self.family in STREAMING + WINDOWS else None


def installed_kernels(library_path: str, directory: Path) -> Iterator[Kernel]:
    os.environ["ROCM_CK_PATH"] = str(directory)
    library = ctypes.CDLL(library_path)
    library.rocm_ck_records_get.restype = ctypes.c_char_p
    catalog, records = ctypes.c_void_p(), ctypes.c_void_p()
    if library.rocm_ck_open(None, ctypes.byref(catalog)) or library.rocm_ck_list_kernels(
        catalog, ctypes.byref(records)
    ):
        sys.exit("the kernels cannot be listed")

    def field(row: int, name: str) -> str:
        return str(
            library.rocm_ck_records_get(records, ctypes.c_size_t(row), name.encode()), "utf8"
        )

    for row in range(library.rocm_ck_records_count(records)):
        pack = Path(field(row, "pack"))
        if not pack.parent.samefile(directory) or field(row, "code_target") == "cpu":
            continue
        if field(row, "reason") != "ok":
            sys.exit(f"{pack}: {field(row, 'message')}")
        if field(row, "family"):
            yield Kernel(
                field(row, "name"),
                field(row, "family"),
                field(row, "code_target"),
                pack,
                field(row, "entry"),
                int(field(row, "fingerprint"), 16),
                json.loads(field(row, "spec")),
            )


def amd_product(kernel: Kernel) -> str:
    """A pattern for the instruction with which this target should multiply these dtypes."""
    lhs, rhs = kernel.dtypes
    processor = kernel.processor
    if kernel.family == "gemm_tf32" and processor in ("gfx942", "gfx950"):
        return "v_mfma_f32_16x16x" + ("8_xf32" if processor == "gfx942" else "32_bf16")
    has_mfma = re.fullmatch(r"gfx9(08|0a|42|50|-4-generic)", processor)
    if not has_mfma and (lhs == "FP32" or not processor.startswith(("gfx11", "gfx12"))):
        if processor.startswith(("gfx103", "gfx10-3", "gfx906")) and kernel.family == "gemm":
            if lhs in ("FP16", "I8") and kernel.spec["group_size"] % 8 == 0:
                return "v_dot2c?_f32_f16" if lhs == "FP16" else "v_dot4c?_i32_i8"
        if lhs == "I8":
            return r"v_(mad|mul|dot\w+)_(lo_)?[iu]\d"
        return r"v_\w*(fma|mac|mad|dot2)\w*_f32"
    if processor in ("gfx950", "gfx1250") and kernel.has_mx_scales:
        if kernel.name.startswith("gemm_mx") or kernel.spec["wave_tile"]["k"] == 128:
            return "v_(mfma|wmma)_scale_f32_"
    if processor == "gfx950" and lhs.endswith("OCP") and kernel.spec["wave_tile"]["k"] == 128:
        return "v_mfma_scale_f32_16x16x128_f8f6f4"
    if processor == "gfx950" and lhs.endswith("FNUZ"):
        lhs = "BF16"  # widened, since its fp8 instructions take the other flavour

    # The kernels pass rhs as the instruction's first operand, and widen 4-bit types.
    flavours = [{"FP8": "fp8", "BF8": "bf8"}.get(dtype[:3], "[fb][pf]8") for dtype in (rhs, lhs)]
    operands = AMD_NAMES.get(lhs, "_".join(flavours))
    if has_mfma:
        is_deep = processor == "gfx950" and kernel.dtypes[0] in ("FP16", "BF16")
        is_shallow = kernel.spec.get("wave_tile", {}).get("k", 32) < 32
        shape = "(16x16x32|32x32x16)" if is_deep and not is_shallow else r"\d+x\d+x\d+"
        return rf"v_mfma_[fi]32_{shape}_?{operands}"
    depth = kernel.spec["wave_tile"]["k"] if kernel.family == "gemm" else r"\d+"
    return rf"v_wmma_[fi]32_16x16x{depth}_{operands}"


def nvidia_product(kernel: Kernel) -> str:
    """The same for NVIDIA, in machine code or in PTX. Its fp8 mma becomes an FP16 one."""
    lhs = kernel.dtypes[0]
    if kernel.family == "gemm_tf32":
        return r"HG?MMA\S*\.TF32|mma\S*\.tf32"
    if lhs == "FP32":
        return r"FFMA|fma\.rn\.f32"
    if lhs == "I8":
        return r"IG?MMA|mma\S*\.s8"
    is_for_wave_groups = (
        kernel.family == "gemm"
        and kernel.processor == "sm_90"
        and lhs in ("FP16", "BF16")
        and kernel.spec["block_waves"]["m"] % 4 == 0
        and kernel.spec["block_waves"]["k"] == 1
        and kernel.spec["block_tile"]["n"] % 32 == 0
    )
    if is_for_wave_groups:
        return r"HGMMA|wgmma\.mma_async"
    return r"HG?MMA\S*\.BF16|mma\S*\.bf16" if lhs == "BF16" else r"[HQ]G?MMA|mma\S*\.f32\.(f16|e)"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_code(kernels: list[Kernel], header: str, *command: str | Path) -> str:
    """Gives each kernel its part of a listing. Python gets only the lines that any rule reads."""
    wanted = "rocm_ck_kernelILm.*(>:$|:$|\\($)|mma|MMA|mfma|_load_|_store_|v_pk_mov"
    if any(kernel.multiplies for kernel in kernels):
        wanted += "|fma|FFMA|v_ma[cd]|v_mul_|v_dot"
    with subprocess.Popen(command, stdout=subprocess.PIPE) as lister:
        grep = ["env", "LC_ALL=C", "grep", "-E", wanted]
        listing = subprocess.run(grep, stdin=lister.stdout, capture_output=True, text=True).stdout
    if lister.returncode != 0:
        sys.exit(f"{command[0]} failed on {command[-1]}")
    parts = re.split(header + SYMBOL, listing, flags=re.MULTILINE)
    for kernel in kernels:
        kernel.is_named = f"ILm{kernel.fingerprint}ELi0E{len(kernel.name)}{kernel.name}E" in listing
    passes = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    code = {(int(fingerprint), int(number)): text for fingerprint, number, text in passes}
    for kernel in kernels:
        kernel.code = code.get((kernel.fingerprint, kernel.main_pass), "")
    return listing


def amd_faults(path: Path, kernels: list[Kernel]) -> Iterator[str]:
    names = {kernel.fingerprint: kernel.name for kernel in kernels}
    described = set()
    for note in output_of("llvm-readelf-22", "--notes", path).split("\n  - "):
        if symbol := re.search(r"\.symbol: +" + SYMBOL, note):
            described.add(int(symbol[1]))
            size = re.search(r"\.private_segment_fixed_size: +(\d+)", note)
            if not size or size[1] != "0" or re.search(r"uses_dynamic_stack: +true", note):
                yield f"{names[int(symbol[1])]} uses scratch ({size and size[1]} bytes a lane)"
    if described != set(names):
        yield f"the metadata of {path.name} does not describe its kernels"

    listing = read_code(kernels, r"^\w+ <", "llvm-objdump-22", "-d", path)
    parts = re.split(r"^\w+ <" + SYMBOL, listing, flags=re.MULTILINE)
    for fingerprint, code in zip(parts[1::3], parts[3::3], strict=True):
        name = names[int(fingerprint)]
        # Zero points multiply by a constant of ones, for which the emulator needs its repair.
        if "_i4_zeros" not in name and re.search(r"v_pk_mov_b32 v\S* s\[", code):
            yield f"{name} cannot be verified on the emulator: see perLane()"
    for kernel in kernels:
        if kernel.multiplies and not re.search(amd_product(kernel), kernel.code):
            yield f"{kernel.name} lacks {amd_product(kernel)}"
        wide = rf"(global|buffer)_{kernel.wide_access}_(async_to_lds_|lds_)?(dwordx4|b128)"
        if kernel.wide_access and not re.search(wide, kernel.code):
            yield f"{kernel.name} lacks 128-bit global {kernel.wide_access}s"


def nvidia_faults(path: Path, kernels: list[Kernel]) -> Iterator[str]:
    kernels = [kernel for kernel in kernels if kernel.multiplies]
    if not kernels:
        return
    if not path.read_bytes().startswith(b"\x7fELF"):
        read_code(kernels, r"^.*\.entry ", "cat", path)
    elif NVDISASM:
        read_code(kernels, r"^\.text\.", NVDISASM, "--print-code", "--no-dataflow", path)
    else:
        print(f"{path.name} for {kernels[0].target} is skipped: there is no nvdisasm to read it")
        return
    for kernel in kernels:
        if not re.search(nvidia_product(kernel), kernel.code):
            yield f"{kernel.name} lacks {nvidia_product(kernel)}"


def faults_of_pack(pack: Path, kernels: list[Kernel]) -> list[str]:
    objects = defaultdict(list)
    for kernel in kernels:
        objects[kernel.target, kernel.entry].append(kernel)
    faults = []
    with tempfile.TemporaryDirectory() as directory:
        output_of("rocm-ck", "extract", pack, "-o", directory)
        for (target, entry), its_kernels in objects.items():
            (path,) = Path(directory, target).glob(f"{entry}.*")
            examine = amd_faults if target.startswith("gfx") else nvidia_faults
            faults += [f"{target}: {fault}" for fault in examine(path, its_kernels)]
    faults += [
        f"{each.target}: no symbol names {each.name}" for each in kernels if not each.is_named
    ]

    # A build may leave out the plain fp8 kernels, but if it has any, it has both instructions.
    plain = [kernel for kernel in kernels if not kernel.has_mx_scales]
    code = "".join(kernel.code for kernel in plain if kernel.processor == "gfx1250")
    depths = set(re.findall(r"v_wmma_f32_16x16x(\d+)_[fb][pf]8_", code))
    if depths and depths != {"64", "128"}:
        faults.append(f"gfx1250: of the fp8 instructions, only K={depths.pop()} is used")
    return faults


def main(library: str, directory: str) -> int:
    packs = defaultdict(list)
    for kernel in installed_kernels(library, Path(directory)):
        packs[kernel.pack].append(kernel)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        by_pack = pool.map(faults_of_pack, packs.keys(), packs.values())
        faults = [fault for faults in by_pack for fault in faults]
    examined = sum(bool(kernel.code) for kernels in packs.values() for kernel in kernels)
    print(*faults, f"{examined} kernels examined, {len(faults)} faults", sep="\n")
    if faults or not packs:
        return 1
    return 0 if examined else 77


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
