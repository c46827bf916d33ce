"""The exception for a miss."""

import re


def _pip_line(message: str) -> str | None:
    found = re.search(r"pip install [^']*'[^']+'", message)
    return found.group() if found else None


class UnavailableError(RuntimeError):
    """No installed kernel can compute this on this device.

    Attributes:
        reason: A permanent name for the cause, such as "no_pack" or "no_kernel".
        install: The `pip install` command that would help, if there is one.
    """

    __module__ = "rocm_ck"

    def __init__(self, message: str, reason: str = "no_kernel") -> None:
        super().__init__(message)
        self.reason = reason
        self.install = _pip_line(message)
