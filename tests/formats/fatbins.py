"""Writes and reads NVIDIA's fat binaries with none of the code under test.

usage: fatbins.py make TARGET[:METHOD[:KIB]]...   one container of made-up code, to standard output
       fatbins.py code TARGET                     that code, as `make` has it by default
       fatbins.py entries FILE                    each entry in a file: its kind, flags and a hash
"""

import ctypes
import hashlib
import re
import struct
import sys
from pathlib import Path

import zstandard

MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
KINDS = {"compute": 1, "sm": 2, "lto": 8, "future": 64}
FLAGS = {"": 0, "a": 0x100000, "f": 0x200000, "plain": 0, "lz4": 0x2000, "zstd": 0x8000}


def code_for(target, kib=12):
    return hashlib.shake_128(target.encode()).hexdigest(512 * kib).encode()


def lz4(plain):
    room = ctypes.create_string_buffer(2 * len(plain) + 64)
    size = ctypes.CDLL("liblz4.so.1").LZ4_compress_default(plain, room, len(plain), len(room))
    return room.raw[:size]


def entry(target, method="plain", kib="12"):
    form, number, suffix = re.fullmatch(r"([a-z]+)_(\d+)([af]?)", target).groups()
    plain = code_for(target, int(kib))
    stored = {"plain": bytes, "lz4": lz4, "zstd": zstandard.compress}[method](plain)
    payload = stored + bytes(-len(stored) % 8)
    sizes = (0, 0) if method == "plain" else (len(stored), len(plain))
    flags = 0x11 | FLAGS[suffix] | FLAGS[method]
    fields = (KINDS[form], 0x101, 72, len(payload), sizes[0], int(number), flags, sizes[1])
    return struct.pack("<HHIQI8xI8xQ8xQ8x", *fields) + payload


def make(*specs):
    body = b"".join(entry(*spec.split(":")) for spec in specs)
    sys.stdout.buffer.write(MAGIC + struct.pack("<Q", len(body)) + body)


def code(target):
    sys.stdout.buffer.write(code_for(target))


def entries(path):
    data = Path(path).read_bytes()
    for found in re.finditer(re.escape(MAGIC) + b"(?=.{10}\1\1H)", data, re.DOTALL):
        at = found.end() + 8
        end = at + struct.unpack_from("<Q", data, found.end())[0]
        while at < end:
            kind, header, payload, number, flags = struct.unpack_from("<H2xIQ12xI8xQ", data, at)
            digest = hashlib.md5(data[at : at + header + payload]).hexdigest()
            print(kind, number, hex(flags), digest)
            at += header + payload


{"make": make, "code": code, "entries": entries}[sys.argv[1]](*sys.argv[2:])
