"""Reads a file as blocks of UTF-8 that end where records end, and gathers records into batches."""

from __future__ import annotations

import codecs
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from classmark.analysis.document import Batch, Document
from classmark.formats import limits
from classmark.formats.options import ReadOptions
from classmark.runtime.errors import InputError
from classmark.runtime.progress import Advance

PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")
HEAD_BYTES = 1 << 16
_SAMPLE_BYTES = 1 << 12
_NOT_TEXT = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\x28\xb5\x2f\xfd", b"{\\rtf", b"PK\x03\x04")
#: Texts have next to none of these, and other data a tenth or more.
_CONTROLS = bytes(set(range(32)) - set(b"\b\t\n\v\f\r\x1b"))
#: UTF-16, by its byte order mark or by its Latin letters.
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|\0?([\t-~]\0){4}")


class Pipe:
    """Input that can be read only once, copied to a private temporary file on first use."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._copy: Path | None = None

    def copy(self) -> Path:
        if self._copy is None:
            handle, name = tempfile.mkstemp(prefix="classmark-")
            weakref.finalize(self, Path(name).unlink, missing_ok=True)
            with os.fdopen(handle, "wb") as copy:
                if self._path is None:
                    shutil.copyfileobj(sys.stdin.buffer, copy)
                else:
                    with self._path.open("rb") as stream:
                        shutil.copyfileobj(stream, copy)
            self._copy = Path(name)
        return self._copy


def _unreported(amount: int) -> None:
    pass


def last_line_end(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def _with_line_feeds(data: bytes) -> bytes:
    # Replacing one byte is several times as fast as replacing a pair.
    if data.endswith(b"\r"):
        data += b"\n"
    codes = np.frombuffer(data, np.uint8)
    if (codes[np.flatnonzero(codes == ord("\r")) + 1] == ord("\n")).all():
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


@dataclass(frozen=True, slots=True)
class Source:
    """A file, its name in messages, and where to report the bytes read from it."""

    name: str
    path: Path
    options: ReadOptions
    advance: Advance = _unreported

    @property
    def suffix(self) -> str:
        """The extension in lower case, without that of any compression."""
        name = Path(self.name.lower())
        return (Path(name.stem) if name.suffix in PACKED_SUFFIXES else name).suffix

    def quiet(self) -> Source:
        """Return the same source, reporting no progress."""
        return replace(self, advance=_unreported)

    def error(self, line: int | None, message: str) -> InputError:
        return InputError.at(self.name, line, message)

    def raw(self, size: int | None = None) -> Iterator[bytes]:
        """Yield the unpacked bytes in blocks of `size`."""
        measured, unpacked = False, 0
        for data in self._unpacked(size):
            unpacked += len(data)
            # Unpacking is far quicker than parsing, so a file that may pass the limit is tried out.
            large = not measured and unpacked >= limits.MIB
            if large and _is_repetitive(data) and unpacked > self.path.stat().st_size:
                measured = True
                for _ in self.quiet()._unpacked(None):
                    pass
            yield data

    def _unpacked(self, size: int | None) -> Iterator[bytes]:
        packed = unpacked = 0
        try:
            with self.path.open("rb") as file:
                stream, failures = _unpacking(file)
                try:
                    while data := stream.read(size or limits.BLOCK_BYTES):
                        self.advance(file.tell() - packed)
                        packed, unpacked = file.tell(), unpacked + len(data)
                        limits.check_unpacked(self.name, packed, unpacked)
                        yield data
                except failures as error:
                    message = f"the file is damaged or cut short ({error}). Copy it again."
                    raise self.error(None, message) from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from None

    def utf8(self, size: int | None = None) -> Iterator[bytes]:
        """Yield the text as UTF-8, with no byte order mark and with line feeds as line ends."""
        blocks = self.raw(size) if self.options.utf8 else self._recoded(size)
        start, after_return = True, False
        for data in blocks:
            if start:
                data, start = data.removeprefix(codecs.BOM_UTF8), False
            if after_return:
                data = data.removeprefix(b"\n")
            after_return = data.endswith(b"\r")
            yield _with_line_feeds(data) if b"\r" in data else data

    def _recoded(self, size: int | None) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(self.raw(size), self.options.encoding or "utf-8"):
                yield text.encode()
        except UnicodeError:
            raise self.undecodable(None) from None

    def head(self) -> str:
        """Return the first lines, to tell formats apart. Reading them reports any bad bytes."""
        return next(self.quiet().utf8(HEAD_BYTES), b"").decode("utf-8", "replace")

    def blocks(
        self, cut: Callable[[bytes], int] = last_line_end, size: int | None = None
    ) -> Iterator[tuple[bytes, int]]:
        """Yield whole records with their first line's number. `cut` finds the last one's end."""
        line, stream = 1, self.utf8(size)
        held: list[bytes] = []
        uncut = length = 0
        following = next(stream, None)
        while following is not None:
            held.append(following)
            length, following = length + len(following), next(stream, None)
            # Waiting until a long record has doubled keeps the search for its end linear.
            if following is not None and length < min(2 * uncut, limits.RECORD_BYTES):
                continue
            data = b"".join(held)
            end = length if following is None else cut(data)
            block, held = data[:end], [data[end:]]
            uncut = length = length - end
            if length > limits.RECORD_BYTES:
                raise limits.too_long(self.name, line + count_lines(block))
            if block:
                yield block, line
                line += 0 if following is None else count_lines(block)

    def decode(self, block: bytes, line: int) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            raise self.undecodable(line + block.count(b"\n", 0, error.start)) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number. Blank lines may be left out."""
        for block, first in self.blocks():
            if not block.isspace():
                yield from enumerate(self.decode(block, first).split("\n"), first)

    def text(self) -> str:
        """Return the whole file, which is one record."""
        blocks = list(self.blocks(cut=lambda _: 0))
        if blocks:
            self.refuse_binary(blocks[0][0][:HEAD_BYTES], recoded=not self.options.utf8)
        return "".join(self.decode(*block) for block in blocks)

    def refuse_binary(self, start: bytes, recoded: bool = False) -> None:
        """Refuse a file that starts with these bytes, unless it can be text in some encoding."""
        if not recoded and not self.options.utf8:
            start = next(self.quiet().utf8(HEAD_BYTES), b"")
        elif not recoded and _WIDE_TEXT.match(start):
            raise self.undecodable(1)
        controls = len(start) - len(start.translate(None, _CONTROLS))
        if start.startswith(_NOT_TEXT) or controls > max(2, len(start) // 20):
            raise self.error(None, "this kind of file is not read. Export its text first.")

    def undecodable(self, line: int | None) -> InputError:
        return self.error(
            line,
            f"this is not {self.options.encoding or 'UTF-8'} text. Name the file's encoding with "
            "--encoding (cp1252 for Excel's older CSV, utf-16 for its Unicode text), "
            "or save it as UTF-8.",
        )


def _is_repetitive(data: bytes) -> bool:
    return len(zlib.compress(data[-_SAMPLE_BYTES:], 1)) < _SAMPLE_BYTES // 20


def _unpacking(file: io.BufferedReader) -> tuple[Any, Any]:
    """Return the stream to read, and the errors by which it reports damage."""
    magic = file.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        from isal import igzip, isal_zlib

        stream = igzip.open(file)  # type: ignore[no-untyped-call]
        return stream, (EOFError, OSError, isal_zlib.error)
    if magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
        import bz2

        return bz2.BZ2File(file), (EOFError, OSError)
    if magic.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file), (EOFError, lzma.LZMAError)
    return file, ()


#: A document and the line on which it starts.
Record = tuple[Document, int]


def batch_of(records: Sequence[Record], source: str) -> Batch:
    lines = np.array([line for _, line in records], np.int64)
    return replace(Batch.of([document for document, _ in records]), source=source, lines=lines)


def batched(records: Iterable[Record], source: str) -> Iterator[Batch]:
    """Yield records in batches of a few megabytes."""
    held, size = [], 0
    for record in records:
        held.append(record)
        size += len(record[0].text) + len(record[0].title)
        if size >= limits.BLOCK_BYTES or len(held) >= limits.BATCH_RECORDS:
            yield batch_of(held, source)
            held, size = [], 0
    if held:
        yield batch_of(held, source)
