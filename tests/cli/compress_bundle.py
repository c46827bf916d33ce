"""usage: compress_bundle.py VERSION zlib|zstd < PLAIN > COMPRESSED"""

import hashlib
import struct
import sys
import zlib

import zstandard

version, use_zstd = int(sys.argv[1]), sys.argv[2] == "zstd"
plain = sys.stdin.buffer.read()
body = zstandard.compress(plain) if use_zstd else zlib.compress(plain)
sizes = {
    1: struct.pack("<I", len(plain)),
    2: struct.pack("<II", len(body) + 24, len(plain)),
    3: struct.pack("<QQ", len(body) + 32, len(plain)),
}[version]
header = b"CCOB" + struct.pack("<HH", version, use_zstd) + sizes + hashlib.md5(plain).digest()[:8]
sys.stdout.buffer.write(header + body)
