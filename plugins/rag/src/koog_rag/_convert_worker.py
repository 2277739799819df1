"""The process in which xberg reads documents. It is run by its path, and imports no Koog.

A request is a line of JSON with the file's `name` and `size`, and then its bytes. The reply is a
line of JSON: the `text` with its `pages`, or an `error` that says what to do.
"""

import asyncio
import io
import json
import os
import re
import sys
import zipfile
from typing import Any
from xml.etree import ElementTree

import xberg

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_CELLS = 2_000_000
_ENCRYPTED = "protected by a password; save a copy without one"
_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_OLE_MARK = b"\xd0\xcf\x11\xe0"

_CONFIG = xberg.ExtractionConfig(
    output_format="markdown",
    escape_markdown=False,
    use_cache=False,  # it would leave copies of the documents in the home folder
    disable_ocr=True,
    enable_quality_processing=False,
    max_archive_depth=0,
    pages=xberg.PageConfig(extract_pages=True),
    # A line that repeats may be a table's header.
    content_filter=xberg.ContentFilterConfig(strip_repeating_text=False, include_footnotes=True),
    html_options=xberg.ConversionOptions(
        extract_metadata=False,
        skip_images=True,
        strip_tags=["a"],
        compact_tables=True,
        exclude_selectors=["nav", "[role=navigation]", "noscript"],
        # Some frameworks put the whole page in a form. xberg's own idea of navigation takes in
        # the `header` that holds the page's title.
        preprocessing=xberg.PreprocessingOptions(remove_forms=False, remove_navigation=False),
    ),
    security_limits=xberg.SecurityLimits(
        max_archive_size=MAX_UNPACKED_BYTES, max_compression_ratio=1000, max_table_cells=MAX_CELLS
    ),
)


def convert(name: str, data: bytes) -> dict[str, Any]:
    # Office wraps an encrypted file in its old container, which xberg takes for a damaged one.
    if data.startswith(_OLE_MARK) and "EncryptedPackage".encode("utf-16-le") in data:
        return {"error": _ENCRYPTED}
    try:
        if _unpacked_size(data) > MAX_UNPACKED_BYTES:
            return {"error": "larger than 200 MB when unpacked; split it"}
        source = xberg.ExtractInput(kind="bytes", bytes=data, filename=name)
        [document] = asyncio.run(xberg.extract(source, _CONFIG)).results
        shown_as = _slide_numbers(data) if name.endswith(".pptx") else {}
    except Exception as error:  # xberg raises RuntimeError or ValueError for every cause
        return {"error": _explain(str(error))}
    # Not `speaker_notes`: xberg gives them to the wrong slide when some slides have none.
    pages = [
        {
            "number": shown_as.get(page.page_number, page.page_number),
            "text": page.content,
            "sheet": page.sheet_name,
            "rows": [row for table in page.tables for row in table.cells if page.sheet_name],
        }
        for page in document.pages or []
    ]
    return {"text": document.content, "pages": pages}


def _unpacked_size(data: bytes) -> int:
    if not data.startswith(b"PK"):
        return 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())


def _slide_numbers(data: bytes) -> dict[int, int]:
    """xberg counts slides by their names in the archive. Those that a script moved keep theirs."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        deck = ElementTree.fromstring(archive.read("ppt/presentation.xml"))
        links = ElementTree.fromstring(archive.read("ppt/_rels/presentation.xml.rels"))
    names = {link.get("Id"): link.get("Target", "") for link in links}
    shown = [names.get(slide.get(_LINK), "") for slide in deck.iterfind("{*}sldIdLst/{*}sldId")]
    stored = sorted(shown, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
    return {number: shown.index(name) + 1 for number, name in enumerate(stored, 1)}


def _explain(message: str) -> str:
    reason = " ".join(message.split())[:200]
    if "password" in reason.lower() or "encrypted" in reason.lower():
        return _ENCRYPTED
    if "security" in reason.lower():
        return f"past a limit on its content; split it ({reason})"
    return f"damaged, or not what its name says; open it and save it again ({reason})"


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # nothing that the library prints may be taken for a reply
    print(file=replies, flush=True)  # ready
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = convert(request["name"], sys.stdin.buffer.read(request["size"]))
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
