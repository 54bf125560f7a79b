"""Reads the text of a PDF, a Word file or a web page, each of which is one document."""

from __future__ import annotations

import io
import re
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from classmark.analysis.document import Document
from classmark.formats import limits
from classmark.formats.source import Record, Source
from classmark.runtime import progress
from classmark.runtime.errors import InputError

SUFFIXES = (".pdf", ".docx", ".docm", ".doc", ".html", ".htm", ".xhtml")
_PDF, _ZIP, _COMPOUND_FILE = b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WEB_PAGE = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b")
_WORD_PART = re.compile(r"word/document\d*\.xml")
#: A scan can have this many characters all the same, from a stamp or a library's cover line.
_STAMP = 200
#: PDFium may be called by only one thread at a time.
_PDFIUM = threading.Lock()
_NOT_CONTENT = "//script|//style|//template|//nav|//svg|//select|//*[@hidden]|//body/footer"
_INLINE = {
    "a",
    "abbr",
    "b",
    "code",
    "em",
    "font",
    "i",
    "mark",
    "small",
    "span",
    "strong",
    "sub",
    "u",
}


def is_document(source: Source, start: bytes) -> bool:
    """Return whether a file that starts with these bytes is for `read_document`."""
    is_word = start.startswith(_ZIP) and b"word/" in start and b"xl/workbook" not in start
    return (
        source.suffix in SUFFIXES
        or is_word
        or start.startswith(_PDF)
        or bool(_WEB_PAGE.match(start))
    )


def read_document(source: Source, alone: bool = True) -> Iterator[Record]:
    """Yield the file's document. Unless it is read `alone`, one that fails is only reported."""
    identifier = source.name if str(source.path) == source.name else None
    if (content := title_and_text(source) if alone else content_or_note(source)) is not None:
        yield Document(content[1], id=identifier, title=content[0]), 0


def content_or_note(source: Source) -> tuple[str, str] | None:
    """Return `title_and_text`, or report why there is none, so that other files are still read.

    A file that is to be labelled then comes as an empty one, and keeps its place in the results.
    """
    try:
        return title_and_text(source)
    except InputError as error:
        progress.warn(f"Not read: {error}")
        return ("", "") if source.options.ignore_labels else None


def title_and_text(source: Source) -> tuple[str, str]:
    """Return a file's title, which only a web page has, and its text. Raise if it has no text."""
    data, title = bytearray(), ""
    for block in source.raw():
        data += block
        if len(data) > limits.DOCUMENT_BYTES:
            raise _too_large(source, limits.DOCUMENT_BYTES, "")
    if data.startswith(_COMPOUND_FILE):
        raise source.error(
            None,
            "this Word file is encrypted, or in the format of before 2007. Save it as .docx, "
            "with no password.",
        )
    if data.startswith(_ZIP):
        text = _word_text(source, bytes(data))
    elif _PDF in data[:1024] and (data.startswith(_PDF) or source.suffix == ".pdf"):
        with _PDFIUM:
            text = _pdf_text(source, bytes(data))
    elif source.suffix == ".pdf" or source.suffix.startswith(".doc"):
        # As when a download has saved a login page in its place.
        raise source.error(None, f"this is not a {source.suffix} file inside. Copy it again.")
    else:
        title, text = _web_page(source, bytes(data))
    if not any(map(str.isalnum, title + text)):
        raise source.error(None, "this file has no text. If it is a scan, run OCR on it first.")
    return title, text.strip()


def _too_large(source: Source, limit: int, what: str) -> InputError:
    message = f"this file has more than the limit of {limit // limits.MIB} MiB{what}. Split it."
    return source.error(None, message)


def _pdf_text(source: Source, data: bytes) -> str:
    import pypdfium2 as pdfium

    pages, size, pictured = [], 0, 0
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_range())
                    pictured += len(pages[-1]) < _STAMP and _is_picture(page)
                if (size := size + len(pages[-1])) > limits.RECORD_BYTES:
                    raise _too_large(source, limits.RECORD_BYTES, " of text")
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise source.error(None, "this PDF is encrypted. Save it with no password.") from None
        raise source.error(None, "this PDF is damaged or cut short. Copy it again.") from None
    # A stamp is the same on each page but for its number.
    distinct = {re.sub(r"\d+", "", page) for page in pages}
    if 2 * pictured > len(pages) and sum(map(len, distinct)) < _STAMP:
        raise source.error(None, "this PDF is a scan, with no text. Run OCR on it first.")
    # PDFium joins a word that a hyphen broke over two lines, and leaves this mark inside it.
    return "\n\n".join(pages).replace("\r\n", "\n").replace("\ufffe", "")


def _is_picture(page: Any) -> bool:
    """Return whether one image covers most of a PDF's page."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    bounds = (image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    area = page.get_width() * page.get_height()
    return any(2 * (right - left) * (top - bottom) > area for left, bottom, right, top in bounds)


def _word_text(source: Source, data: bytes) -> str:
    """Return the paragraphs of the body, its tables and its text boxes, with changes accepted."""
    from lxml import etree

    damage = (
        zipfile.BadZipFile,
        zlib.error,
        etree.XMLSyntaxError,
        EOFError,
        RuntimeError,
        ValueError,
    )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            name = next(filter(_WORD_PART.fullmatch, archive.namelist()), None)
            if name is None:
                raise source.error(None, "this is not a Word file inside. Save it as .docx.")
            with archive.open(name) as part:
                xml = part.read(limits.RECORD_BYTES + 1)
        if len(xml) > limits.RECORD_BYTES:
            raise _too_large(source, limits.RECORD_BYTES, " of text and markup")
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    except InputError:
        raise
    except damage:
        raise source.error(None, "this Word file is damaged or cut short. Copy it again.") from None
    # Copies of text boxes for older programs, moved text's old place, and layout.
    etree.strip_elements(root, "{*}Fallback", "{*}moveFrom", "{*}pPr")
    marks = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-"}
    parts = root.iter(*(f"{{*}}{tag}" for tag in ("t", *marks)))
    return "".join(marks.get(etree.QName(part).localname) or part.text or "" for part in parts)


def _web_page(source: Source, data: bytes) -> tuple[str, str]:
    """Return the title, and the text of the main part without menus or scripts."""
    from lxml import etree, html

    if len(data) > limits.RECORD_BYTES:
        raise _too_large(source, limits.RECORD_BYTES, "")
    # A page may name its own encoding, and any other is read as every text file is.
    declares = re.search(rb"(?i)<meta[^<>]*charset", data[:4096])
    # Programs that save a page as UTF-8 often leave its old declaration in it.
    if source.options.encoding or not declares or data.decode(errors="ignore").encode() == data:
        data, encoding = source.quiet().text().encode(), "utf-8"
    else:
        encoding = None
    try:
        root = html.document_fromstring(data, html.HTMLParser(encoding=encoding, huge_tree=True))
    except etree.LxmlError:
        return "", ""
    title = " ".join((root.findtext("head/title") or "").split())
    for element in root.xpath(f"//head|{_NOT_CONTENT}"):
        if element is not root:
            element.drop_tree()
    main = next(iter(root.xpath("//main")), root)
    for element in main.iter("*"):
        if element.tag not in _INLINE:
            element.text, element.tail = f"\n{element.text or ''}", f"\n{element.tail or ''}"
    lines = (" ".join(line.split()) for line in main.text_content().split("\n"))
    return title, "\n".join(filter(None, lines))
