"""librocm_ck's C API. Only planning goes through here: `_native` repeats what has been planned."""

from __future__ import annotations

import ctypes as c
import functools
import os
import threading
from collections.abc import Mapping
from typing import Any

from . import _native
from ._dtypes import DTYPES
from ._errors import UnavailableError
from ._view import View

_INVALID = (1, 2, 3)
_OUT_OF_MEMORY = 5
_MISSES = range(20, 42)
# Lets kernels that split their sums be chosen. Each takes only what it needs.
_WORKSPACE_LIMIT = c.c_int64(128 << 20)


class _Device(c.Structure):
    _fields_ = (("backend", c.c_int32), ("ordinal", c.c_int32))


class _Options(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("package", c.c_char_p),
        ("directories", c.POINTER(c.c_char_p)),
        ("families", c.POINTER(c.c_void_p)),
    )


class _Tensor(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("data", c.c_void_p),
        ("dtype", c.c_char_p),
        ("rank", c.c_size_t),
        ("lengths", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
    )


# Symbols are also looked up in what the extension is linked with.
_api = c.CDLL(_native.__file__)
for _text in ("status_name", "last_message", "records_get"):
    getattr(_api, f"rocm_ck_{_text}").restype = c.c_char_p
_api.rocm_ck_records_count.restype = c.c_size_t


def check(status: int) -> None:
    if status == 0:
        return
    message = os.fsdecode(_api.rocm_ck_last_message())
    if status in _MISSES:
        raise UnavailableError(message, _api.rocm_ck_status_name(status).decode())
    if status in _INVALID:
        raise ValueError(message)
    raise MemoryError(message) if status == _OUT_OF_MEMORY else RuntimeError(message)


def _rows(records: c.c_void_p, names: str) -> list[dict[str, str]]:
    get = _api.rocm_ck_records_get
    rows = [
        {name: os.fsdecode(get(records, c.c_size_t(row), name.encode())) for name in names.split()}
        for row in range(_api.rocm_ck_records_count(records))
    ]
    _api.rocm_ck_records_free(records)
    return rows


def _list(function: Any, names: str, *arguments: object) -> list[dict[str, str]]:
    records = c.c_void_p()
    check(function(*arguments, c.byref(records)))
    return _rows(records, names)


def list_devices() -> list[dict[str, str]]:
    return _list(_api.rocm_ck_list_devices, "device target")


def list_operations() -> list[dict[str, str]]:
    return _list(_api.rocm_ck_list_operations, "operation field default", _catalog)


_lock = threading.Lock()
_directories: list[bytes] = []
_families: list[int] = []


def _open() -> c.c_void_p:
    """A catalog is never closed: programs and captured graphs go on using its kernels."""
    options = _Options(
        directories=(c.c_char_p * (len(_directories) + 1))(*_directories),
        families=(c.c_void_p * (len(_families) + 1))(*_families),
    )
    catalog = c.c_void_p()
    check(_api.rocm_ck_open(c.byref(options), c.byref(catalog)))
    return catalog


_catalog = _open()


def load_families(path: str) -> None:
    global _catalog
    exported = getattr(c.CDLL(path), "rocm_ck_exported_families", None)
    if exported is None:
        raise ValueError(f"{path} exports no families: see ROCM_CK_EXPORT_FAMILIES")
    exported.restype = c.POINTER(c.c_void_p)
    with _lock:
        for family in exported():
            if family is None:
                break
            _families.append(family)
        _directories.append(os.fsencode(os.path.join(os.path.dirname(path), "rocm_ck")))
        _catalog = _open()


@functools.cache
def _device(name: str) -> _Device:
    device = _Device()
    check(_api.rocm_ck_parse_device(name.encode(), c.byref(device)))
    return device


def synchronize(device: str) -> None:
    check(_api.rocm_ck_synchronize(_device(device), None))


@functools.cache
def constant(device: str, data: bytes) -> int:
    """The address of a copy on the device, which stays, since a captured graph may read it."""
    memory, size = c.c_void_p(), c.c_size_t(len(data))
    check(_api.rocm_ck_allocate(_device(device), size, c.byref(memory)))
    check(_api.rocm_ck_upload(_device(device), memory, data, size))
    synchronize(device)
    return memory.value or 0


def _text_of(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return DTYPES[value].native if isinstance(value, str) and value in DTYPES else str(value)


class Handle:
    """One rocm_ck_operation."""

    _free = _api.rocm_ck_operation_free

    def __init__(self, name: str, fields: Mapping[str, object]) -> None:
        self.pointer = c.c_void_p()
        texts = [f"{key}={_text_of(value)}".encode() for key, value in fields.items()]
        terminated = (c.c_char_p * (len(texts) + 1))(*texts)
        create = _api.rocm_ck_operation_create
        check(create(_catalog, name.encode(), terminated, c.byref(self.pointer)))

    def __del__(self) -> None:
        self._free(self.pointer)

    def arguments(self) -> list[dict[str, str]]:
        names = "name kind dtype shape batched optional default"
        return _list(_api.rocm_ck_operation_arguments, names, self.pointer)

    def bind(self, name: str, view: View, address: int) -> None:
        numbers = c.c_int64 * view.rank
        dtype = DTYPES[view.dtype].native.encode()
        lengths, strides = numbers(*view.shape), numbers(*view.strides)
        tensor = _Tensor(c.sizeof(_Tensor), address, dtype, view.rank, lengths, strides)
        check(_api.rocm_ck_operation_bind(self.pointer, name.encode(), c.byref(tensor)))

    def set(self, name: str, value: float) -> None:
        if isinstance(value, float):
            check(_api.rocm_ck_operation_set_float(self.pointer, name.encode(), c.c_double(value)))
        elif not -(1 << 63) <= value < 1 << 64:
            raise ValueError(f"{name} is {value}, which does not fit 64 bits")
        else:
            check(_api.rocm_ck_operation_set_integer(self.pointer, name.encode(), c.c_int64(value)))

    def query(self, where: str) -> str:
        """The name of the main kernel."""
        records = c.c_void_p()
        ask = _api.rocm_ck_operation_query
        status = ask(self.pointer, where.encode(), _WORKSPACE_LIMIT, c.byref(records))
        rows = _rows(records, "kernel message") if records else []
        if status in _MISSES and rows:
            raise UnavailableError(rows[0]["message"], _api.rocm_ck_status_name(status).decode())
        check(status)
        return rows[0]["kernel"]

    def prepare(self, device: str) -> int:
        """Returns the bytes of workspace that it needs."""
        size = c.c_int64()
        check(_api.rocm_ck_operation_prepare(self.pointer, _device(device), _WORKSPACE_LIMIT))
        check(_api.rocm_ck_operation_workspace_size(self.pointer, c.byref(size)))
        return size.value
