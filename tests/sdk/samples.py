"""Makes inputs, and checks wheels, with none of the code under test.

usage: samples.py source DIRECTORY BUILD UNIT...    fat.c, and a bundle for each unit
       samples.py bundle FILE BUILD TARGETS
       samples.py wheel DIRECTORY WHEEL [HEADER...]  with these lines in its METADATA
       samples.py add WHEEL NAME [SIZE]              appends a member, which may claim any size
       samples.py check WHEEL...                     RECORD lists exactly the files, as they are
"""

import base64
import csv
import hashlib
import os
import struct
import sys
import warnings
import zipfile
from pathlib import Path

UNIT = r"""
__asm__(".section .hip_fatbin,\"a\"\n.balign 4096\nbundle@: .incbin \"%s\"\n.text");
extern const char bundle@[] __attribute__((visibility("hidden")));
__attribute__((section(".hipFatBinSegment"), aligned(8)))
static struct wrapper wrapper@ = {0x48495046, 1, bundle@, 0};
static void* handle@;
__attribute__((constructor)) static void register@(void) {
    __hipRegisterFunction(handle@ = __hipRegisterFatBinary(&wrapper@), &handle@);
}
__attribute__((destructor)) static void unregister@(void) { __hipUnregisterFatBinary(handle@); }
"""
DECLARATIONS = """
#include <stdio.h>
struct wrapper { int magic, version; const void *bundle, *unused; };
void* __hipRegisterFatBinary(void*);
void __hipUnregisterFatBinary(void*), __hipRegisterFunction(void*, void*);
int hipLaunchKernel(void*);
"""


def bundle(path, build, targets):
    size = int(os.environ.get("CODE_KIB", "16")) << 10
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", targets.count(",") + 2)
    body = b""
    for target in ["", *targets.split(",")]:
        name = f"hipv4-amdgcn-amd-amdhsa--{target}" if target else "host-x86_64-unknown-linux-gnu-"
        code = hashlib.shake_128(f"{build} {target}".encode()).digest(size if target else 0)
        header += struct.pack("<QQQ", 4096 + len(body), len(code), len(name)) + name.encode()
        body += code
    Path(path).write_bytes(header.ljust(4096, b"\0") + body)


def source(directory, build, *units):
    text = DECLARATIONS
    for number, targets in enumerate(units):
        path = f"{directory}/bundle{number}"
        bundle(path, f"{build} {number}", targets)
        text += UNIT.replace("@", str(number)) % path
    launches = "".join(f"failed += hipLaunchKernel(&handle{n}) != 0; " for n in range(len(units)))
    text += f"int run(void) {{ int failed = 0; {launches} fflush(stdout); return failed; }}\n"
    Path(directory, "fat.c").write_text(text + "int main(void) { return run(); }\n")


def record_line(archive, name):
    with archive.open(name) as member:
        digest = hashlib.file_digest(member, "sha256").digest()
    text = base64.urlsafe_b64encode(digest).decode().rstrip("=")
    return [name, f"sha256={text}", str(archive.getinfo(name).file_size)]


def wheel(directory, path, *headers):
    name, version, *_, python, abi, platform = Path(path).stem.split("-")
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
    lines += ["Description-Content-Type: text/plain", "", "Provides-Extra: only-in-the-body", ""]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(Path(directory).rglob("*")):
            archive.write(file, file.relative_to(directory))
        archive.writestr(f"{info}/METADATA", os.environ.get("LINE_END", "\n").join(lines))
        archive.writestr(f"{info}/LICENSE", "MIT\n")
        tags = "".join(f"Tag: {python}-{abi}-{one}\n" for one in platform.split("."))
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}")
        # Wrong from the start, as in a wheel that was patched after it was built.
        archive.writestr(f"{info}/RECORD", f"{info}/RECORD,,\n")


def add(path, name, size=None):
    warnings.simplefilter("ignore")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), "text" * 100, zipfile.ZIP_DEFLATED)
        if size:
            archive.infolist()[-1].file_size = int(size)


def check(*paths):
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            assert names[-1].endswith(".dist-info/RECORD"), path
            listed = list(csv.reader(archive.read(names[-1]).decode().splitlines()))
            wanted = [record_line(archive, name) for name in names[:-1]] + [[names[-1], "", ""]]
            assert sorted(listed) == sorted(wanted), path
            described = archive.read(names[-1].replace("RECORD", "WHEEL")).decode().splitlines()
            python, abi, platform = Path(path).stem.split("-")[-3:]
            tags = [f"Tag: {python}-{abi}-{one}" for one in platform.split(".")]
            assert [line for line in described if line.startswith("Tag")] == tags, path


if __name__ == "__main__":
    commands = {"source": source, "bundle": bundle, "wheel": wheel, "add": add, "check": check}
    commands[sys.argv[1]](*sys.argv[2:])
