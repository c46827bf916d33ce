"""Reads Windows binaries with pefile, and with none of the code under test.

usage: pe_files.py check FAT COPY   COPY is valid, and differs from FAT only where it must
       pe_files.py objects FAT SPLIT KPACK_LIBRARY   every object comes back from SPLIT's marker
       pe_files.py sign FILE        appends what passes for a signature
"""

import ctypes
import struct
import sys
from pathlib import Path

import pefile

CERTIFICATES, DEBUG_ENTRY_SIZE = 4, 28
CHANGING = {b".hip_fat", b".hipFatB", b".nv_fatb", b".nvFatBi"}


def section(pe, name):
    return next(s for s in pe.sections if s.Name == name)


def contents(pe, each):
    """Without the debug directory, which holds offsets in the file."""
    data = bytearray(each.get_data())
    for entry in getattr(pe, "DIRECTORY_ENTRY_DEBUG", []):
        at = entry.struct.get_file_offset() - each.PointerToRawData
        if 0 <= at < len(data):
            data[at : at + DEBUG_ENTRY_SIZE] = bytes(DEBUG_ENTRY_SIZE)
    return data


def debug_records(pe):
    entries = (entry.struct for entry in getattr(pe, "DIRECTORY_ENTRY_DEBUG", []))
    return [pe.__data__[e.PointerToRawData : e.PointerToRawData + e.SizeOfData] for e in entries]


def symbols(pe):
    start = pe.FILE_HEADER.PointerToSymbolTable
    return pe.__data__[start : start + 18 * pe.FILE_HEADER.NumberOfSymbols + 4] if start else b""


def check(fat_path, copy_path):
    fat, copy = pefile.PE(fat_path), pefile.PE(copy_path)
    header = copy.OPTIONAL_HEADER
    assert len(copy.get_warnings()) <= len(fat.get_warnings()), copy.get_warnings()
    assert header.CheckSum == (copy.generate_checksum() if fat.OPTIONAL_HEADER.CheckSum else 0)
    assert header.SizeOfImage == fat.OPTIONAL_HEADER.SizeOfImage
    assert header.DATA_DIRECTORY[CERTIFICATES].Size == 0
    end = header.SizeOfHeaders
    for old, new in zip(fat.sections, copy.sections, strict=True):
        assert new.VirtualAddress == old.VirtualAddress
        assert new.Misc_VirtualSize == old.Misc_VirtualSize
        assert new.SizeOfRawData % header.FileAlignment == 0
        assert new.SizeOfRawData == 0 or new.PointerToRawData == end
        end += new.SizeOfRawData
        if old.Name not in CHANGING and not old.Name.startswith(b"/"):
            assert contents(copy, new) == contents(fat, old), old.Name
    assert debug_records(copy) == debug_records(fat)
    assert symbols(copy) == symbols(fat)
    assert len(copy.__data__) < len(fat.__data__)
    assert symbols(copy) or len(copy.__data__) == end


def wrappers(pe):
    table = section(pe, b".hipFatB")
    data = table.get_data()[: table.Misc_VirtualSize]
    for magic, _, pointer, index in struct.iter_unpack("<4sIQQ", data):
        yield magic, pe.get_offset_from_rva(pointer - pe.OPTIONAL_HEADER.ImageBase), index


def objects(fat_path, split_path, library):
    sys.path.append(str(Path(__file__).parent.parent / "split"))
    import binaries

    fat, split = pefile.PE(fat_path), pefile.PE(split_path)
    marker = section(split, b".kpackrf").PointerToRawData
    units = list(zip(wrappers(fat), wrappers(split), strict=True))
    binaries.load_each(
        fat.__data__, split.__data__, units, marker, split_path, ctypes.CDLL(library)
    )


def sign(path):
    pe = pefile.PE(data=Path(path).read_bytes())
    directory = pe.OPTIONAL_HEADER.DATA_DIRECTORY[CERTIFICATES]
    directory.VirtualAddress, directory.Size = len(pe.__data__), 64
    Path(path).write_bytes(pe.write() + struct.pack("<IHH", 64, 0x200, 2) + b"s" * 56)


{"check": check, "objects": objects, "sign": sign}[sys.argv[1]](*sys.argv[2:])
