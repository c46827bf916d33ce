"""usage: reference_reader.py PACK DIRECTORY

Writes each entry of a sound compact pack to DIRECTORY/TARGET/NAME.co, by docs/compact-format.md
alone. It is slow, and checks no checksum. Prints the kinds of token that it met.
"""

import functools
import struct
import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import zstandard

U32, U64 = 2**32, 2**64
tokens_met: set[str] = set()


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def done(self) -> bool:
        return self.at == len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        byte = self.fixed(1)
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def string(self) -> bytes:
        return self.take(self.varint())

    def until(self, byte: int) -> bytes:
        return self.take(self.data.index(byte, self.at) + 1 - self.at)[:-1]


def step(n: int) -> int:
    return n // 2 if n % 2 == 0 else -(n + 1) // 2


def unzstd(frame: bytes, prefix: bytes = b"") -> bytes:
    raw = zstandard.ZstdCompressionDict(prefix, zstandard.DICT_TYPE_RAWCONTENT) if prefix else None
    return zstandard.ZstdDecompressor(dict_data=raw).decompress(frame)


class Symbols:
    def __init__(self, model: bytes, stored: bytes) -> None:
        source = Reader(model)
        count = source.varint()
        self.numbers = [source.varint() for _ in range(7680)]
        self.tables: list[list[tuple[int, int, int]]] = [[] for _ in range(count)]
        for slots in self.tables:
            symbol = 0
            while len(slots) < 1024:
                frequency = source.varint()
                slots += [(symbol, len(slots), frequency)] * frequency
                symbol += 1
        self.stored = Reader(stored)
        self.x = self.stored.fixed(8)

    def become(self, x: int) -> None:
        self.x = x if x >= 2**31 else x * U32 + self.stored.fixed(4)

    def symbol(self, row: int, column: int) -> int:
        slot = self.x % 1024
        symbol, start, frequency = self.tables[self.numbers[320 * row + column]][slot]
        self.become(frequency * (self.x // 1024) + slot - start)
        return symbol

    def number(self, c: int, m: int) -> int:
        e = max(c >> m, 1) - 1
        bits = self.x % (1 << e)
        self.become(self.x >> e)
        return ((c - (e << m)) << e) + bits


def bit_sources(word: int, h: int) -> list[int]:
    """Where bits 31 to 0 of a spread word come from."""
    if 0xCC <= h <= 0xD7:
        runs = [(31, 26), (17, 17), (8, 8), (25, 18), (16, 9), (7, 0)]
    else:
        runs = [(31, 0)] if word >> 31 else [(31, 25), (8, 8), (24, 17), (16, 9), (7, 0)]
    return [bit for high, low in runs for bit in range(high, low - 1, -1)]


def spread(word: int, h: int) -> list[int]:
    """Fields 0 to 2, and the head."""
    bits = enumerate(bit_sources(word, h))
    return list(sum((word >> bit & 1) << 31 - to for to, bit in bits).to_bytes(4, "little"))


def gather(fields: list[int], h: int) -> int:
    word = int.from_bytes(bytes(fields), "little")
    return sum((word >> 31 - at & 1) << bit for at, bit in enumerate(bit_sources(word, h)))


def column_of(head: int, h: int) -> int:
    return 64 + h if h >= 0xC0 else head


def decode_code(symbols: Symbols, bases: list[bytes], size: int) -> bytes:
    history = bytes(4096) + b"".join(base + bytes(-len(base) % 4096) for base in bases)
    w = list(struct.unpack(f"<{len(history) // 4}I", history))
    first, recent, state, renames = len(w), list(range(1, 9)), 0, list(range(256))
    while len(w) < first + size // 4:
        d, h = recent[0], w[-1] >> 24
        column = column_of(w[-d] >> 24, h)
        s = symbols.symbol(state, column)
        if s < 27:
            modes, fields = [s % 3, s // 3 % 3, s // 9], spread(w[-d], h)
            for f in (2, 1, 0):
                if modes[f] == 2:
                    row = (15 if modes.count(2) == 1 else 18) + f
                    renames[fields[f]] = (fields[f] + symbols.symbol(row, column)) % 256
                if modes[f] != 0:
                    fields[f] = renames[fields[f]]
            w.append(gather(fields, h))
            state = 5 + min(modes.count(2), 2)
        elif s == 27:
            head = symbols.symbol(11, h)
            fields = [symbols.symbol(row, column_of(head, h)) for row in (14, 13, 12)]
            w.append(gather([*reversed(fields), head], h))
            state = 8
        elif s < 33:
            k = s - 28 or d
            w.append((w[-d] + w[-k] - w[-k - d]) % U32)
            state = 9 if s == 28 else 10
        else:
            source, c = divmod(s - 33, 52)
            length = symbols.number(c, 2)
            if source == 1:
                recent.insert(0, recent.pop(symbols.symbol(21, 4 * state + min(c, 3))))
            elif source == 2:
                recent = [d - 16 + symbols.symbol(22, 4 * state + min(c, 3)), *recent[:7]]
            elif source == 3:
                recent = [symbols.number(symbols.symbol(23, c), 3), *recent[:7]]
            for _ in range(length):
                w.append(w[-recent[0]])
            state = source if length else 4
        tokens_met.add(f"{state:x}")
    assert symbols.x == 2**31 and symbols.stored.done()
    return struct.pack(f"<{size // 4}I", *w[first:])


@dataclass
class Section:
    name: int = 0
    type: int = 0
    flags: int = 0
    address: int = 0
    offset: int = 0
    size: int = 0
    link: int = 0
    info: int = 0
    alignment: int = 0
    entry_size: int = 0


@dataclass
class Symbol:
    name: int
    info: int
    other: int
    section: int
    value: int
    size: int


SECTION, SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")


def read_sections(data: Reader) -> list[Section]:
    sections, end, displacement = [], 0, 0
    for _ in range(data.varint()):
        section = Section(*SECTION.unpack(data.take(64)))
        section.offset = (section.offset + end) % U64
        end = section.offset + section.size
        if section.flags & 2:
            section.address = (section.address + section.offset + displacement) % U64
            displacement = section.address - section.offset
        sections.append(section)
    return sections


def locate(sections: list[Section]) -> list[tuple[int, int]]:
    """The offset and size of each part, and then of the string table."""

    def first(kind: int, flags: int = 0) -> Section:
        matching = (each for each in sections if each.type == kind and each.flags & flags == flags)
        return next(matching, Section())

    def linked(table: Section) -> Section:
        return sections[table.link] if table.size and table.link < len(sections) else Section()

    dynamic, gnu, code = first(11), first(0x6FFFFFF6), first(1, 4)
    table = first(2) if first(2).size else dynamic
    notes = max((s for s in sections if s.type == 7), key=lambda s: s.size, default=Section())
    parts = [dynamic, linked(dynamic), Section(offset=gnu.offset + 16, size=max(gnu.size - 16, 0))]
    parts += [first(5), notes, replace(table, size=table.size // 24 * 24)]
    parts += [replace(code, size=code.size // 4 * 4), linked(table)]
    return [(part.offset, part.size) for part in parts]


def read_symbols(data: Reader, count: int, sections: int) -> tuple[list[Symbol], bytes]:
    text, values, sizes = (Reader(data.string()) for _ in range(3))
    names: list[bytes] = []
    symbols, ends, spelled, other = [], [0] * sections, bytearray(), 0
    for _ in range(count):
        symbol = Symbol(
            len(spelled), text.fixed(1), text.fixed(1), text.fixed(2), 0, sizes.varint()
        )
        expected = ends[symbol.section] if symbol.section < sections else 0
        expected += -expected % 256 if symbol.info % 16 == 2 else 0
        symbol.value = (expected + step(values.varint())) % U64
        if symbol.section < sections:
            ends[symbol.section] = symbol.value + symbol.size
        n, name = text.varint(), b""
        if n >= 2:
            other += step(n - 3) if n > 2 else 0
            name = names[other if n > 2 else -1]
            name = name[: len(name) - text.varint()]
        if n == 0:
            symbol.name = values.varint()
        else:
            name += text.until(0)
            spelled += name + b"\0"
        symbols.append(symbol)
        names.append(name)
    return symbols, bytes(spelled)


def expand_notes(escaped: bytes, names: list[bytes]) -> bytes:
    source, notes, chosen = Reader(escaped), bytearray(), 0
    while escaped.find(0xC1, source.at) >= 0:
        notes += source.until(0xC1)
        if (n := source.varint()) == 0:
            notes.append(0xC1)
            continue
        chosen += step(n - 1)
        length = len(names[chosen])
        notes += bytes([0xD9, length]) if length < 256 else b"\xda" + length.to_bytes(2, "big")
        notes += names[chosen]
    return bytes(notes) + escaped[source.at :]


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value * 16 + byte) % U32
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value


def derive(symbols: list[Symbol], names: list[bytes], gnu_header: bytes) -> list[bytes]:
    buckets, _, words, shift = struct.unpack("<4I", gnu_header or bytes(16))
    strings = b"\0"
    exported: list[tuple[int, int, bytes, Symbol]] = []
    for symbol, name in zip(symbols, names, strict=True):
        if symbol.info >> 4 != 0:
            g = functools.reduce(lambda value, byte: (value * 33 + byte) % U32, name, 5381)
            bucket = g % buckets if buckets and symbol.section else -1
            exported.append((bucket, g, name, replace(symbol, name=len(strings))))
            strings += name + b"\0"
    exported.sort(key=lambda each: each[0])
    count = len(exported) + 1
    bloom, firsts, hashes = [0] * words, [0] * buckets, []
    heads, chains = [0] * count, [0] * count
    for number, (bucket, g, name, _) in enumerate(exported, 1):
        chains[number], heads[elf_hash(name) % count] = heads[elf_hash(name) % count], number
        if bucket >= 0:
            bloom[g // 64 % words] |= 1 << g % 64 | 1 << (g >> shift % 32) % 64
            firsts[bucket] = firsts[bucket] or number
            last = number == len(exported) or exported[number][0] != bucket
            hashes.append(g & ~1 | last)
    return [
        bytes(24) + b"".join(SYMBOL.pack(*astuple(each[3])) for each in exported),
        strings,
        struct.pack(f"<{words}Q{buckets + len(hashes)}I", *bloom, *firsts, *hashes),
        struct.pack(f"<{2 + 2 * count}I", count, count, *heads, *chains),
    ]


def join_elf(stream: bytes, code: bytes, size: int) -> bytes:
    data = Reader(stream)
    taken = data.varint()
    sections = read_sections(data)
    headers = size - data.varint()
    *places, (strings, _) = locate(sections)
    parts = [place if taken >> bit & 1 else (0, 0) for bit, place in enumerate(places)]
    symbols, spelled = read_symbols(data, parts[5][1] // 24, len(sections))
    notes = data.string()
    file, end = bytearray(size), 0
    regions = [*parts, (headers, 64 * len(sections)), (strings, len(spelled))]
    for offset, length in [*sorted(region for region in regions if region[1]), (size, 0)]:
        file[end:offset] = data.take(offset - end)
        end = offset + length

    def put(place: tuple[int, int], content: bytes) -> None:
        if place[1]:
            assert len(content) == place[1]
            file[place[0] : sum(place)] = content

    put(regions[7], b"".join(SECTION.pack(*astuple(section)) for section in sections))
    put(regions[8], spelled)
    put(parts[5], b"".join(SYMBOL.pack(*astuple(symbol)) for symbol in symbols))
    starts = (strings + symbol.name for symbol in symbols)
    names = [bytes(file[start : file.index(0, start)]) for start in starts]
    put(parts[4], expand_notes(notes, names))
    gnu_header = bytes(file[places[2][0] - 16 : places[2][0]]) if places[2][1] else b""
    for place, content in zip(parts, derive(symbols, names, gnu_header), strict=False):
        put(place, content)
    for function, symbol in zip(symbols, symbols[1:], strict=False):
        home = sections[symbol.section] if symbol.section < len(sections) else Section()
        follows = function.info % 16 == 2 and symbol.info % 16 != 2
        if follows and (symbol.size, home.type, home.flags) == (64, 1, 2):
            at = symbol.value - home.address + home.offset + 16
            distance = struct.unpack_from("<Q", file, at)[0] + function.value - symbol.value
            struct.pack_into("<Q", file, at, distance % U64)
    put(parts[6], code)
    return bytes(file)


class Pack:
    def __init__(self, file: bytes) -> None:
        assert file[:8] == b"KPAK\x02\x00CR"
        self.file = file
        root = Reader(file[struct.unpack_from("<Q", file, 24)[0] + 8 :])
        root.varint()
        self.targets = [root.string().decode() for _ in range(root.varint())]
        self.entry_buckets, _, block_buckets = (self.buckets(root) for _ in range(3))
        self.records: dict[int, bytes] = {}
        self.decoded: dict[int, bytes] = {}
        for bucket in map(Reader, block_buckets):
            while not bucket.done():
                number = Reader(bucket.string()).varint()
                self.records[number] = bucket.string()

    def buckets(self, root: Reader) -> list[bytes]:
        directory, count = root.varint(), root.varint()
        offsets = struct.unpack_from(f"<{count + 1}Q", self.file, directory)
        return [self.file[offsets[i] : offsets[i + 1] - 8] for i in range(count)]

    def block(self, number: int) -> bytes:
        if number not in self.decoded:
            record = Reader(self.records[number])
            is_code = record.fixed(1) & 1
            offset, stored_size, size = (record.varint() for _ in range(3))
            record.take(8)
            model = self.block(record.varint()) if is_code else b""
            bases = []
            while not record.done():
                bases.append(self.block(number - record.varint()))
            stored = self.file[offset : offset + stored_size]
            if is_code:
                self.decoded[number] = decode_code(Symbols(model, stored), bases, size)
            else:
                self.decoded[number] = unzstd(stored, b"".join(bases))
        return self.decoded[number]

    def stream(self, record: Reader) -> bytes:
        if (size := record.varint()) == 0:
            return b""
        number, offset, joined = record.varint(), record.varint(), b""
        while len(joined) < offset + size:
            joined += self.block(number)
            number += 1
        return joined[offset : offset + size]

    def entries(self) -> Iterator[tuple[str, str, bytes]]:
        for bucket in filter(None, self.entry_buckets):
            values = Reader(unzstd(bucket))
            lengths, keys, name = Reader(values.string()), Reader(values.string()), b""
            while not lengths.done():
                name = name[: lengths.varint()] + keys.take(lengths.varint())
                record = Reader(values.take(lengths.varint()))
                target, size, form = self.targets[record.varint()], record.varint(), record.fixed(1)
                data = self.stream(record)
                yield (
                    name.decode(),
                    target,
                    join_elf(data, self.stream(record), size) if form else data,
                )


def main() -> None:
    for name, target, content in Pack(Path(sys.argv[1]).read_bytes()).entries():
        path = Path(sys.argv[2]) / target / f"{name}.co"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    print("tokens:", "".join(sorted(tokens_met)))


if __name__ == "__main__":
    main()
