"""Turns files, as people save them, into text."""

from __future__ import annotations

import codecs
import os
import re
import stat
from itertools import chain
from typing import NamedTuple

from ascendlint.errors import InputError, cause_of
from ascendlint.frontend import limits
from ascendlint.messages import msg

_BYTE_ENCODINGS = ("utf_8", "gb18030", "cp437")  # Where several fit, the first is meant.
_WIDE_ENCODINGS = ("utf_16", "utf_32", "utf_16_le", "utf_16_be")  # ASCII has zero bytes in these.
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY = re.compile("[\ud800-\udfff]")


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
        return self.mark + text.encode(self.encoding, "surrogateescape")


def clean(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        text.encode()  # Fails on a stray byte, and is many times as fast as searching for one.
    except UnicodeEncodeError:
        return _STRAY.sub("\ufffd", text)
    return text


def read_bytes(path: str, limit: int | None = None) -> bytes:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            reason = msg("it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file")
            raise InputError(msg("cannot read {0}: {1}", path, reason))
        with open(path, "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, path, limit)
            return file.read()
    except OSError as error:
        raise InputError(msg("cannot read {0}: {1}", path, cause_of(error))) from None


def check_size(size: int, path: str, limit: int | None = None) -> None:
    limit = limit or limits.FILE_BYTES
    if size > limit:
        raise InputError(msg("{0} is larger than the limit of {1} MiB", path, limit >> 20))


def read_file(path: str | os.PathLike[str], limit: int | None = None) -> Decoded:
    """Any file of the user's. One that is missing, binary or too large raises `InputError`."""
    return decode(read_bytes(os.fspath(path), limit), os.fspath(path))


def text_or_empty(path: str) -> str:
    """A file's clean text, for a search that passes over what it cannot read."""
    try:
        return read_file(path).clean
    except InputError:
        return ""


def decode(data: bytes, path: str = "the input") -> Decoded:
    """Decode UTF-8, UTF-16, UTF-32 or GBK, keeping stray bytes. Binary data is refused."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data,
        cp_isolation=[*_BYTE_ENCODINGS, *(_WIDE_ENCODINGS if b"\0" in data else ())],
        steps=1,
        chunk_size=256,
        threshold=2.5,  # The default is for prose, and rejects code that is mostly punctuation.
        preemptive_behaviour=False,  # A comment that says `coding: ascii` decides nothing.
        enable_fallback=False,
    )
    fitting = [name for match in matches for name in match.could_be_from_charset]
    encoding = next(chain((name for name in _BYTE_ENCODINGS if name in fitting), fitting), "cp437")
    if encoding == "cp437":  # Any bytes fit it. Such a file is UTF-8 with stray bytes.
        encoding = "utf_8"
    elif encoding in ("utf_16", "utf_32"):  # Writing it back takes the byte order.
        encoding += "_le" if data.startswith(codecs.BOM_LE) else "_be"
    encoding = encoding.replace("_", "-")
    text = data.decode(encoding, "surrogateescape")
    start = text[:1024].rstrip("\0") or text[:1024]
    if len(_CONTROL.findall(start)) > max(2, len(start) // 50):
        raise InputError(msg("{0} is a binary file, not source code", path))
    mark = "\ufeff".encode(encoding) if text.startswith("\ufeff") else b""
    return Decoded(text.removeprefix("\ufeff"), encoding, mark)
