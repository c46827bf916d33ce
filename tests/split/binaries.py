"""Reads fat and split binaries with none of the code under test.

usage: binaries.py objects FAT SPLIT KPACK_LIBRARY   every object comes back from SPLIT's marker
       binaries.py layout FILE                       the program headers are where kernels look
       binaries.py patch FILE SECTION OFFSET HEX     damages a file
"""

import ctypes
import mmap
import struct
import sys
import zlib
from pathlib import Path

import zstandard

PT_LOAD, PT_PHDR, SHT_RELA, SHF_ALLOC, R_X86_64_64 = 1, 6, 4, 2, 1


class Elf:
    def __init__(self, path):
        with Path(path).open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.phoff, shoff = self.read("QQ", 32)
        phnum, _, shnum, names = self.read("HHHH", 56)
        self.segments = [self.read("IIQQQQQQ", self.phoff + 56 * i) for i in range(phnum)]
        self.sections = [self.read("IIQQQQIIQQ", shoff + 64 * i) for i in range(shnum)]
        self.names = self.sections[names][4]

    def read(self, layout, offset):
        return struct.unpack_from("<" + layout, self.data, offset)

    def section(self, name):
        wanted = name.encode() + b"\0"
        return next(
            s for s in self.sections if self.read(f"{len(wanted)}s", self.names + s[0]) == (wanted,)
        )

    def offset_of(self, address):
        loads = (s for s in self.segments if s[0] == PT_LOAD)
        return next(s[2] + address - s[3] for s in loads if 0 <= address - s[3] < s[5])

    def wrappers(self):
        """The magic, the file offset pointed to, and the index of each."""
        targets = {}
        for table in (s for s in self.sections if s[1] == SHT_RELA):
            for at in range(table[4], table[4] + table[5], 24):
                address, kind, symbol, target = self.read("QIIq", at)
                if kind == R_X86_64_64:
                    target += self.read("Q", self.sections[table[6]][4] + 24 * symbol + 8)[0]
                targets[address] = target
        _, _, _, address, offset, size, *_ = self.section(".hipFatBinSegment")
        for at in range(0, size, 24):
            magic, _, stored, index = self.read("4sIQQ", offset + at)
            yield magic, self.offset_of(targets.get(address + at + 8, stored)), index


def entries(data, start):
    if data[start : start + 4] == b"CCOB":
        version, method, total = struct.unpack_from("<HHI", data, start + 4)
        stream = data[start + (32 if version == 3 else 24) : start + total]
        data, start = zstandard.decompress(stream) if method else zlib.decompress(stream), 0
    at = start + 32
    for _ in range(struct.unpack_from("<Q", data, start + 24)[0]):
        offset, size, length = struct.unpack_from("<QQQ", data, at)
        name = data[at + 24 : at + 24 + length]
        at += 24 + length
        if size:
            yield name.split(b"--")[-1], data[start + offset : start + offset + size]


def load_each(fat, split, units, marker, split_path, kpack):
    """`units` pairs each wrapper of the fat file with the split file's."""
    cache = ctypes.c_void_p()
    assert kpack.kpack_cache_create(ctypes.byref(cache)) == 0
    count = 0
    for (_, bundle, _), (magic, pointed_to, index) in units:
        assert (magic, pointed_to) == (b"HIPK", marker)
        for target, wanted in entries(fat, bundle):
            code, size = ctypes.c_void_p(), ctypes.c_size_t()
            error = kpack.kpack_load_code_object(
                cache,
                split[marker : marker + 65536].ljust(65536, b"\0"),
                bytes(Path(split_path).resolve()),
                index,
                (ctypes.c_char_p * 1)(target),
                ctypes.c_size_t(1),
                ctypes.byref(code),
                ctypes.byref(size),
            )
            assert error == 0, f"error {error} for {target} of bundle {index}"
            assert ctypes.string_at(code, size.value) == wanted, f"{target} of bundle {index}"
            kpack.kpack_free_code_object(code)
            count += 1
    print(count, "objects came back")


def objects(fat_path, split_path, library):
    fat, split = Elf(fat_path), Elf(split_path)
    units = zip(fat.wrappers(), split.wrappers(), strict=True)
    marker = split.section(".rocm_kpack_ref")[4]
    load_each(fat.data, split.data, units, marker, split_path, ctypes.CDLL(library))


def layout(path):
    elf = Elf(path)
    # Linux before 5.18 tells the program that they are at the first segment's base plus e_phoff.
    first = next(s for s in elf.segments if s[0] == PT_LOAD)
    assert first[2] <= elf.phoff <= first[2] + first[5] - 56 * len(elf.segments)
    for segment in (s for s in elf.segments if s[0] == PT_PHDR):
        assert segment[3] == first[3] - first[2] + elf.phoff
        assert segment[5] == 56 * len(elf.segments)
    # On Arm, a page may be as large as a segment's alignment.
    assert all((s[3] - s[2]) % s[7] == 0 for s in elf.segments if s[0] == PT_LOAD)
    # dwz wants loaded sections first.
    loaded = [bool(s[2] & SHF_ALLOC) for s in elf.sections[1:]]
    assert loaded == sorted(loaded, reverse=True)


def patch(path, section, offset, text):
    start = Elf(path).section(section)[4]
    with Path(path).open("r+b") as file:
        file.seek(start + int(offset))
        file.write(bytes.fromhex(text))


if __name__ == "__main__":
    {"objects": objects, "layout": layout, "patch": patch}[sys.argv[1]](*sys.argv[2:])
