"""Workbooks that are small on disk, but vast or broken inside."""

import io
import os
import struct
import sys
import zipfile

import pytest

from classmark.formats import limits, processes
from classmark.formats.processes import LimitExceeded, WorkerFailed, run_limited
from classmark.runtime.errors import InputError

TABLE = {(0, 0): "text", (0, 1): "label", (1, 0): "a", (1, 1): "b"}
END, FREE = 0xFFFFFFFE, 0xFFFFFFFF
capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process")


def record(kind, data=b""):
    return struct.pack("<HH", kind, len(data)) + data


def xls(cells, extra=b""):
    """One sheet, with texts by row and column, and then any `extra` records."""
    texts = list(dict.fromkeys(cells.values()))
    shared = b"".join(struct.pack("<HB", len(text), 0) + text.encode() for text in texts)
    start = record(0x809, struct.pack("<HH12x", 0x600, 5))
    rest = record(0xFC, struct.pack("<II", len(cells), len(texts)) + shared) + record(0xA)
    book = start + record(0x85, struct.pack("<IHBBc", len(start + rest) + 13, 0, 1, 0, b"A")) + rest
    book += record(0x809, struct.pack("<HH12x", 0x600, 16))
    for place, text in cells.items():
        book += record(0xFD, struct.pack("<HHHI", *place, 0, texts.index(text)))
    return compound_file(book + extra + record(0xA))


def compound_file(stream):
    """A header, a sector that chains the others, a directory, and the stream."""

    def entry(name, kind, child, first, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack(
            "<64sHBB3I36xIQ", name, len(name), kind, 1, FREE, FREE, child, first, size
        )

    sectors = len(stream) // 4096 + 1
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 62, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, 4096, END, 0, END, 0, 0
    )
    chain = struct.pack(f"<{sectors + 2}I", END - 1, END, *range(3, sectors + 2), END)
    directory = entry("Root Entry", 5, 1, END, 0) + entry("Workbook", 2, FREE, 2, sectors * 4096)
    return b"".join(
        [
            header.ljust(512, b"\xff").ljust(4096, b"\0"),
            chain.ljust(4096, b"\xff"),
            directory + (bytes(68) + b"\xff" * 12 + bytes(48)) * 30,
            stream.ljust(sectors * 4096, b"\0"),
        ]
    )


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def package(suffix, book, sheet, shared=None):
    link = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return zipped(
        {
            "_rels/.rels": link.format(f"{kinds}/officeDocument", f"xl/workbook.{suffix}"),
            f"xl/_rels/workbook.{suffix}.rels": link.format(
                f"{kinds}/worksheet", f"worksheets/sheet1.{suffix}"
            ),
            f"xl/workbook.{suffix}": book,
            f"xl/worksheets/sheet1.{suffix}": sheet,
        }
        | ({"xl/sharedStrings.xml": shared} if shared else {})
    )


def xlsb(cells):
    def part(kind, data=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(data)])
            + data
        )

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = part(0x81) + part(0x94, bytes(16)) + part(0x91)
    for (row, column), text in cells.items():
        sheet += part(0, struct.pack("<I13x", row))
        sheet += part(6, struct.pack("<II", column, 0) + wide(text))
    book = part(0x9C, bytes(8) + wide("r") + wide("A")) + part(0x90) + part(0x84)
    return package("bin", book, sheet + part(0x92) + part(0x82))


def xlsx_repeating(text, rows):
    cell = '<row><c t="s"><v>{}</v></c></row>'
    return package(
        "xml",
        '<workbook xmlns:r="r"><sheets><sheet name="A" r:id="r"/></sheets></workbook>',
        f"<worksheet><sheetData>{cell.format(0)}{cell.format(1) * rows}</sheetData></worksheet>",
        f"<sst><si><t>text</t></si><si><t>{text}</t></si></sst>",
    )


def merges(*ranges):
    """Each range is a first row, a last row and a column."""
    places = b"".join(struct.pack("<4H", *place, place[-1]) for place in ranges)
    return record(0xE5, struct.pack("<H", len(ranges)) + places)


@pytest.fixture(params=[True, False], ids=["own process", "embedded"])
def anywhere(request, monkeypatch):
    monkeypatch.setattr(processes, "available", lambda: request.param)


@pytest.mark.parametrize("build", [xls, xlsb])
def test_binary_workbooks_and_their_limit_of_cells(pairs, monkeypatch, build, anywhere):
    assert pairs("a.xls", build(TABLE)) == [("a", ("b",))]
    monkeypatch.setattr(limits, "CELLS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        pairs("a.xls", build(TABLE | {(100, 10): "x"}))


@capped
@pytest.mark.parametrize(
    ("build", "place"), [(xls, (65_535, 255)), (xlsb, (50_000, 500)), (xlsb, (1_000_000, 16_000))]
)
def test_a_stray_far_cell(pairs, build, place):
    with pytest.raises(InputError, match="stray far cell"):
        pairs("a.xls", build(TABLE | {place: "x"}))


@capped
@pytest.mark.parametrize(
    "build",
    [
        lambda: xlsx_repeating("x" * 8000, 5000),
        lambda: xls(
            {(row, 1): "b" for row in range(5000)} | {(1, 0): "x" * 8000}, merges((1, 5000, 0))
        ),
    ],
    ids=["shared", "merged"],
)
def test_a_long_text_that_many_cells_repeat(pairs, monkeypatch, build):
    monkeypatch.setattr(limits, "PARSER_BYTES", 10 * limits.MIB)
    assert pairs("a.xlsx", xlsx_repeating("x", 2)) == [("x", ())] * 2
    with pytest.raises(InputError, match="memory"):
        pairs("a.xlsx", build())


def test_a_merged_label_fills_only_its_own_filled_rows(pairs):
    cells = TABLE | {(3, 0): "c", (4, 0): "d"}
    assert pairs("a.xls", xls(cells, merges((1, 3, 1)))) == [
        ("a", ("b",)),
        ("c", ("b",)),
        ("d", ()),
    ]


@pytest.mark.parametrize(
    "content",
    [xls(TABLE, record(0xE5, b"\xff\0")), xls(TABLE)[:9000], xlsb(TABLE)[:-9], zipped({"a": ""})],
    ids=["short record", "cut xls", "cut xlsb", "archive"],
)
def test_a_malformed_workbook(pairs, content, anywhere):
    with pytest.raises(InputError, match="not a workbook that can be read"):
        pairs("a.xls", content)


def test_a_crash_is_an_error_and_prints_nothing(capfd):
    with pytest.raises(WorkerFailed, match="stopped"):
        run_limited(os.abort, memory=limits.MIB, seconds=5)
    assert capfd.readouterr() == ("", "")


@capped
def test_endless_work_is_stopped():
    with pytest.raises(LimitExceeded):
        run_limited(sum, range(1 << 60), memory=limits.MIB, seconds=1)
