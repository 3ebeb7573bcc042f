"""Turns files, as people save them, into text."""

from __future__ import annotations

import codecs
import os
import re
import stat
from typing import NamedTuple

from ascendlint.errors import InputError
from ascendlint.frontend import limits

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_STRAY = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SAMPLE = 8192


class Decoded(NamedTuple):
    """A file's exact text, and what it takes to write it back unchanged."""

    text: str
    encoding: str
    mark: bytes = b""

    @property
    def clean(self) -> str:
        """The text with plain newlines, and a replacement character for each stray byte."""
        return clean(self.text)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding, _handler(self.encoding))


def clean(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _STRAY.sub("\ufffd", text)


def read_bytes(path: str) -> bytes:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
            raise InputError(f"cannot read {path}: it is {kind}")
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, path)
            return file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def check_size(size: int, path: str) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 20} MiB")


def read_file(path: str | os.PathLike[str]) -> Decoded:
    return decode(read_bytes(os.fspath(path)), os.fspath(path))


def decode(data: bytes, path: str = "the input") -> Decoded:
    """Decode UTF-8, UTF-16, UTF-32 or GBK, keeping stray bytes. Binary data is refused."""
    mark, encoding = next((m for m in _MARKS if data.startswith(m[0])), (b"", ""))
    body = data[len(mark) :]
    encoding = encoding or _wide_encoding(body) or _narrow_encoding(body)
    try:
        text = body.decode(encoding, _handler(encoding))
    except UnicodeDecodeError:
        raise InputError(f"{path} is binary, or {encoding} text that was cut short") from None
    sample = text[:_SAMPLE].rstrip("\0") or text[:_SAMPLE]
    controls = len(_CONTROL.findall(sample))
    if controls > 2 and controls * 50 > len(sample):
        raise InputError(f"{path} is a binary file, not source code")
    return Decoded(text, encoding, mark)


def _handler(encoding: str) -> str:
    return "surrogatepass" if encoding.endswith(("-le", "-be")) else "surrogateescape"


def _wide_encoding(data: bytes) -> str:
    """UTF-16 without a mark: source code is mostly ASCII, so every other byte is zero."""
    sample = data[:_SAMPLE]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 5 < len(sample) or min(even, odd) * 8 >= max(even, odd):
        return ""
    return "utf-16-le" if odd > even else "utf-16-be"


def _narrow_encoding(data: bytes) -> str:
    """UTF-8, unless most of what is not ASCII only makes sense as GBK."""
    if data.isascii():
        return "utf-8"
    text = data.decode("utf-8", "surrogateescape")
    stray = len(_STRAY.findall(text))
    sound = len(text) - len(text.encode("ascii", "ignore")) - stray
    if stray <= sound:
        return "utf-8"
    chinese = data.decode("gb18030", "surrogateescape")
    keeps_bytes = chinese.encode("gb18030", "surrogateescape") == data
    return "gb18030" if keeps_bytes and len(_STRAY.findall(chinese)) * 2 < stray else "utf-8"
