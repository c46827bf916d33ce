"""usage: first_listed.py FAT SPLIT DEVICE[,GENERIC] KPACK_LIBRARY

Each unit of SPLIT is in the first pack that lists one of the device's targets, and the library
gives the code that the device would run from FAT.
"""

import ctypes
import itertools
import sys
from pathlib import Path

import msgpack

sys.path.insert(0, str(Path(__file__).parent.parent / "split"))
from binaries import Elf, entries

fat_path, split_path, device, library = sys.argv[1:]
candidates = [
    ":".join([processor, *subset])
    for processor, *features in (target.split(":") for target in device.split(","))
    for count in range(len(features), -1, -1)
    for subset in itertools.combinations(features, count)
]
fat, split, kpack = Elf(fat_path), Elf(split_path), ctypes.CDLL(library)
offset, size = split.section(".rocm_kpack_ref")[4:6]
marker = msgpack.unpackb(split.data[offset : offset + size])
tables = []
for pattern, target in itertools.product(marker["kpack_search_paths"], candidates):
    path = Path(split_path).parent / pattern.replace("@GFXARCH@", target)
    if path.exists():
        data = path.read_bytes()
        tables.append(msgpack.unpackb(data[int.from_bytes(data[8:16], "little") :]))
first, table = next((t, table) for t in candidates for table in tables if t in table["gfx_arches"])

cache = ctypes.c_void_p()
assert kpack.kpack_cache_create(ctypes.byref(cache)) == 0
for unit, (_, bundle, _) in enumerate(fat.wrappers()):
    assert first in table["toc"][f"{marker['kernel_name']}#{unit}"], (split_path, unit, first)
    built = {target.decode(): code for target, code in entries(fat.data, bundle)}
    targets = device.encode().split(b",")
    code, length = ctypes.c_void_p(), ctypes.c_size_t()
    error = kpack.kpack_load_code_object(
        cache,
        split.data[offset : offset + size].ljust(65536, b"\0"),
        bytes(Path(split_path).resolve()),
        unit,
        (ctypes.c_char_p * len(targets))(*targets),
        ctypes.c_size_t(len(targets)),
        ctypes.byref(code),
        ctypes.byref(length),
    )
    assert error == 0, (split_path, unit, error)
    assert ctypes.string_at(code, length.value) == next(built[t] for t in candidates if t in built)
