"""Reads our packs as a plain kpack v1 reader does, and writes packs as another tool might."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import msgpack
import zstandard


def tool(*arguments, status=0):
    # A limit on memory shows that a claimed size is refused before it is allocated.
    command = ["prlimit", f"--as={400 << 20}", "rocm-ck", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, (arguments, done)
    assert status == 0 or done.stderr.count("\n") == 1, done
    return done.stdout + done.stderr


def read_v1(path):
    data = Path(path).read_bytes()
    magic, version, toc_offset = struct.unpack_from("<4sIQ", data)
    assert (magic, version) == (b"KPAK", 1)
    toc = msgpack.unpackb(data[toc_offset:])
    assert {"group_name", "gfx_arch_family", "gfx_arches"} <= toc.keys()
    at, slots = toc["zstd_offset"] + 4, []
    for _ in range(struct.unpack_from("<I", data, at - 4)[0]):
        size = struct.unpack_from("<I", data, at)[0]
        slots.append(data[at + 4 : at + 4 + size])
        at += 4 + size
    assert at == toc["zstd_offset"] + toc["zstd_size"]
    return {
        (name, target): zstandard.decompress(slots[entry["ordinal"]])
        for name, targets in toc["toc"].items()
        for target, entry in targets.items()
    }


def write_v1(objects, scheme="zstd-per-kernel", change=lambda toc: None):
    toc = {"gfx_arches": ["gfx942"], "toc": {}, "compression_scheme": scheme, "blobs": []}
    payload = b"" if scheme == "none" else struct.pack("<I", len(objects))
    for ordinal, (name, data) in enumerate(objects.items()):
        toc["toc"][name] = {"gfx942": {"ordinal": ordinal, "original_size": len(data)}}
        toc["blobs"].append({"offset": 64 + len(payload), "size": len(data)})
        frame = zstandard.compress(data)
        payload += data if scheme == "none" else struct.pack("<I", len(frame)) + frame
    toc.update(zstd_offset=64, zstd_size=len(payload))
    change(toc)
    header = struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(payload))
    Path("f.kpack").write_bytes(header + payload + msgpack.packb(toc))
    return "f.kpack"


def our_packs_read_as_v1(objects):
    paths = [objects / target / "first.co" for target in ("gfx942", "gfx90a_xnack+")]
    tool("pack", "-j1", "-o", "ours.kpack", *paths)
    assert read_v1("ours.kpack") == {
        ("first", "gfx942"): paths[0].read_bytes(),
        ("first", "gfx90a:xnack+"): paths[1].read_bytes(),
    }
    tool("pack", "-j1", "--compact", "-o", "compact.kpack", *paths)
    assert struct.unpack_from("<I", Path("compact.kpack").read_bytes(), 4)[0] != 1


def hostile_names_stay_inside():
    names = ["../../up", "/abs", "a", "a.co/b", "a//b", "a/./b", "..", "\x1b[2J\n", "n" * 999]
    objects = {name: name.encode() * 2 for name in names}
    for scheme in ("none", "zstd-per-kernel"):
        pack = write_v1(objects, scheme, lambda toc: toc.update({5: [{}], "x": b"\0" * 99}))
        assert [e["name"] for e in json.loads(tool("ls", "--json", pack))["entries"]] == sorted(
            names
        )
        assert "\x1b" not in tool("ls", pack)
        tool("extract", pack, "-o", f"{scheme}/x/y")
        files = [path for path in Path(scheme).rglob("*") if path.is_file()]
        assert all(path.is_relative_to(f"{scheme}/x/y/gfx942") for path in files)
        assert sorted(path.read_bytes() for path in files) == sorted(objects.values())
    os.makedirs("elsewhere")
    os.makedirs("linked")
    os.symlink("../elsewhere", "linked/gfx942")
    assert "is a link" in tool("extract", pack, "-o", "linked", status=1)
    assert not os.listdir("elsewhere")


def claims_are_refused():
    def entry(**fields):
        return lambda toc: toc["toc"]["a"]["gfx942"].update(fields)

    deep = []
    for _ in range(100):
        deep = [deep]
    for change, text in [
        (entry(original_size=5 << 30), "exceeds the limit"),
        (entry(original_size=1 << 30), "cannot hold"),
        (entry(original_size=3), "cannot decode"),
        (entry(ordinal=1), "no object number 1"),
        (entry(ordinal="0"), "unsigned number"),
        (lambda toc: toc.update(zstd_size=1 << 40), "does not fit"),
        (lambda toc: toc.update(deep=deep), "nests deeper"),
        (lambda toc: toc.update(compression_scheme="lz4"), "'lz4' is unknown"),
        (lambda toc: toc["toc"].update({"n" * 5000: toc["toc"]["a"]}), "exceed the limit"),
    ]:
        assert text in tool("verify", write_v1({"a": b"bytes"}, change=change), status=1), text
    Path("f.kpack").write_bytes(struct.pack("<4sIQ", b"KPAK", 1, 16) + b"\xdf\xff\xff\xff\xff")
    assert "claims 4294967295" in tool("ls", "f.kpack", status=1)


our_packs_read_as_v1(Path(sys.argv[1]))
hostile_names_stay_inside()
claims_are_refused()
