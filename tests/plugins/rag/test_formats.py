"""PDF, Office, HTML, CSV, source code and encodings."""

import asyncio
import json
import sys
import zipfile

import pptx
import pytest
from fpdf import FPDF

from koog import AIAgent
from koog.errors import ConfigError
from koog_rag import DocumentSearch, EmbeddingStorage, MockEmbedder, _convert, index_folder
from koog_testing import MockClient, call
from support import office


@pytest.fixture
def storage():
    return EmbeddingStorage(MockEmbedder())


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    folder = office.company(tmp_path_factory.mktemp("files") / "co")
    storage = EmbeddingStorage(MockEmbedder())
    report = asyncio.run(index_folder(storage, folder))
    return folder, storage, report


async def stored(storage, **where):
    ids = await storage.store.metadata(where)
    return [await storage.get(id) for id in ids]


def test_every_file_is_indexed_and_a_page_without_text_is_reported(company):
    _, _, report = company
    assert (len(report.indexed), report.skipped) == (8, {})
    assert list(report.warnings) == ["co/Pump manual.PDF", "co/intranet.html"]
    assert "read as cp1252" in report.warnings["co/intranet.html"]
    assert report.warnings["co/Pump manual.PDF"].startswith("no text on page 3;")


@pytest.mark.parametrize(
    ("query", "source", "place", "text"),
    [
        ("guarantee", "Pump manual.PDF", {"page": "1", "heading": "Warranty"}, "two years"),
        ("frost", "Pump manual.PDF", {"page": "2", "heading": "Warranty"}, "drain the pump"),
        ("SP-749", "Pump manual.PDF", {"page": "5", "heading": "Warranty"}, "| SP-749 | Gasket"),
        ("holidays", "handbook.docx", {"heading": "Staff > Leave"}, "28 days"),
        ("5179", "handbook.docx", {"heading": "Staff > Phones"}, "| Person | Extension |"),
        ("keeper", "prices.xlsx", {"sheet": "Depots", "heading": "Depots"}, "| Tromsø | Ingrid"),
        ("flood", "plan.pptx", {"slide": "3", "heading": "Risks"}, "The river floods"),
        ("soup", "intranet.html", {"heading": "Café > Lunch"}, "serves soup from noon"),
        ("bicycle", "parking.txt", {"lines": "1-1"}, "Bicycles go behind the café."),
        ("round_to_cents", "pay.py", {"lines": "1-3"}, "# Money\ndef round_to_cents"),
    ],
)
async def test_the_tool_cites_the_place(company, query, source, place, text):
    _, storage, _ = company
    client = MockClient([call("search_documents", query=query), "done"])
    agent = AIAgent(client, model="mock:m", tools=[DocumentSearch(storage, mode="keyword")])
    best = json.loads((await agent.run_turn("Search")).tool_results[0].output)[0]
    assert text in best.pop("text")
    assert best == {"source": f"co/{source}", **place}


async def test_html_keeps_its_title_and_loses_its_scripts_styles_and_menu(company):
    _, storage, _ = company
    [page] = await stored(storage, source="co/intranet.html")
    words = "# Café ## Lunch The canteen serves soup from noon, for 4 €."
    assert page.text.split() == words.split()


async def test_each_passage_of_a_sheet_has_the_header_below_its_title(company):
    _, storage, _ = company
    first, *later = [each.text for each in await stored(storage, sheet="Prices 2026")]
    header = "| Part | Name | Price | Since |\n| --- | --- | --- | --- |\n"
    assert first.startswith(f"Price list, without VAT\n{header}")
    assert later and all(text.startswith(header) for text in later)
    rows = [row for text in (first, *later) for row in text.partition(header)[2].split("\n")]
    assert rows == [f"| AB-129-{n} | Nut \\| M3 zinc | 0.3 | 2026-03-04 |" for n in range(120)]


@pytest.mark.parametrize("writer", [FPDF, office.Letterhead])
async def test_a_table_that_runs_on_to_the_next_page_keeps_its_header(storage, tmp_path, writer):
    office.manual(tmp_path / "a.pdf", writer=writer, repeat_header=False)
    await index_folder(storage, tmp_path)
    tables = [each.text for each in await stored(storage, page=[4, 5]) if "SP-7" in each.text]
    assert all("| Spare | Kind | Euros |\n| --- |" in text for text in tables)
    assert "".join(tables).count("| SP-7") == 50


async def test_a_pdf_s_text_is_not_escaped(storage, tmp_path):
    text = r"Our C# tool writes <name> to C:\Tools"
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text=text)
    pdf.output(str(tmp_path / "a.pdf"))
    await index_folder(storage, tmp_path)
    assert [each.text for each in await stored(storage)] == [text]


@pytest.mark.parametrize(
    ("gap", "header"),
    [
        (",,\nSuppliers,,\nFirm,Town,Rank", "| Firm | Town | Rank |"),
        (",,\nBolts,,", "| Part | Name | Size |"),
        ("", "| Part | Name | Size |"),
    ],
)
async def test_an_empty_row_starts_a_table_only_if_a_header_follows(storage, tmp_path, gap, header):
    (tmp_path / "a.csv").write_text(f"Part,Name,Size\nA,Nut,3\n{gap}" + "\nB,Bolt,4" * 100)
    await index_folder(storage, tmp_path)
    last = (await stored(storage))[-1]
    assert last.text.startswith(f"{header}\n")
    assert last.metadata["last_line"] == 103 + gap.count("\n")


async def test_slides_are_numbered_as_they_are_shown(storage, tmp_path):
    deck = pptx.Presentation()
    for number in [*range(2, 13), 1]:
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = str(number)
    order = deck.slides._sldIdLst
    order.insert(0, order[-1])
    deck.save(tmp_path / "a.pptx")
    await index_folder(storage, tmp_path)
    slides = {each.metadata["slide"]: each.metadata["heading"] for each in await stored(storage)}
    assert slides == {number: str(number) for number in range(1, 13)}


@pytest.mark.parametrize(
    ("top", "header"),
    [
        ("Stock,,\nMade by,Ann,\nPart,Name,Size", "| Part | Name | Size |"),
        ("Details,,Values\nPart,Name,Size", "| Part | Name | Size |"),
        (",Name,Size", "| | Name | Size |"),
    ],
)
async def test_the_header_is_found_below_titles_and_groups(storage, tmp_path, top, header):
    (tmp_path / "a.csv").write_text(top + "\nA,Nut,Small" * 100)
    await index_folder(storage, tmp_path)
    assert (await stored(storage))[-1].text.startswith(f"{header}\n")


async def test_a_csv_passage_knows_its_lines_in_the_file(company):
    _, storage, _ = company
    last = (await stored(storage, source="co/invoices.csv"))[-1]
    header, _, row, *_ = last.text.split("\n")
    number = last.metadata["first_line"] - 4
    assert header == "| Invoice | Customer | Amount |"
    assert row == f"| K-{number} | Müller & Söhne | {number},50 |"
    assert last.metadata["last_line"] == 103


@pytest.mark.parametrize(
    "text",
    [
        'Part,Name\nA-1,"Nut, zinc"\n',
        'Part, Name\r\n\r\nA-1, "Nut,\r\nzinc"\r\n,\r\n',
        "Part;Name\rA-1;Nut, zinc",
        "Part\tName\nA-1\tNut, zinc\n",
        "sep=:\nPart:Name\nA-1:Nut, zinc\n",
    ],
)
async def test_csv_as_spreadsheets_save_it(storage, tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    await index_folder(storage, tmp_path)
    [passage] = await stored(storage)
    assert passage.text == "| Part | Name |\n| --- | --- |\n| A-1 | Nut, zinc |"


async def test_a_quote_that_is_never_closed_loses_no_row(storage, tmp_path):
    (tmp_path / "a.csv").write_text('Part,Name\nA-1,"Nut\nA-2,Bolt\n')
    await index_folder(storage, tmp_path)
    assert "A-2,Bolt" in (await stored(storage))[0].text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32"])
async def test_text_in_the_usual_encodings(storage, tmp_path, encoding):
    mark = "\ufeff" * (encoding == "utf-16-be")
    (tmp_path / "a.txt").write_bytes(f"{mark}“Größe” 5 €\r\nnext".encode(encoding))
    await index_folder(storage, tmp_path)
    assert [each.text for each in await stored(storage)] == ["“Größe” 5 €\nnext"]


async def test_another_code_page_is_warned_of_and_then_remembered(storage, tmp_path):
    (tmp_path / "a.txt").write_bytes("Привет, мир".encode("cp1251"))
    [warning] = (await index_folder(storage, tmp_path)).warnings.values()
    assert "cp1252" in warning and "--encoding" in warning
    assert not (await index_folder(storage, tmp_path, encoding="cp1251")).warnings
    assert [each.text for each in await stored(storage)] == ["Привет, мир"]
    (tmp_path / "b.txt").write_bytes("Да".encode("cp1251"))
    await index_folder(storage, tmp_path)
    assert [each.text for each in await stored(storage)] == ["Привет, мир", "Да"]
    with pytest.raises(ConfigError, match="no text encoding 'russian'"):
        await index_folder(storage, tmp_path, encoding="russian")


@pytest.mark.parametrize("name", ["iso 8859-2", "Latin2", "windows-1250"])
async def test_an_encoding_is_named_as_python_names_it(storage, tmp_path, name):
    (tmp_path / "a.txt").write_bytes("Győr".encode(name))
    await index_folder(storage, tmp_path, encoding=name)
    assert [each.text for each in await stored(storage)] == ["Győr"]


async def test_a_bad_file_is_reported_and_the_rest_go_on(storage, tmp_path):
    office.scan(tmp_path / "scan.pdf")
    office.manual(tmp_path / "locked.pdf", owner_password="owner", user_password="user")
    office.manual(tmp_path / "z-no-printing.pdf", owner_password="owner")
    office.handbook(tmp_path / "cut.docx")
    (tmp_path / "cut.docx").write_bytes((tmp_path / "cut.docx").read_bytes()[:2000])
    (tmp_path / "fake.pdf").write_text("Not found")
    (tmp_path / "locked.xlsx").write_bytes(
        b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    )
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(101 * 2**20)
    with zipfile.ZipFile(tmp_path / "packed.docx", "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
        for number in range(201):
            archive.writestr(f"word/{number}.xml", bytes(2**20))
    report = await index_folder(storage, tmp_path, name="co")
    assert report.indexed == ["co/z-no-printing.pdf"]
    assert {source[3:]: why.split(";")[0] for source, why in report.skipped.items()} == {
        "scan.pdf": "no text",
        "locked.pdf": "protected by a password",
        "locked.xlsx": "protected by a password",
        "cut.docx": "damaged, or not what its name says",
        "fake.pdf": "damaged, or not what its name says",
        "huge.pdf": "larger than 100 MB",
        "packed.docx": "larger than 200 MB when unpacked",
    }


async def test_without_the_extra_the_command_is_named_and_nothing_is_lost(
    storage, tmp_path, monkeypatch
):
    for name in "kept", "changed":
        (tmp_path / f"{name}.html").write_text(f"<p>{name}</p>")
    await index_folder(storage, tmp_path, name="co")
    (tmp_path / "changed.html").write_text("<p>again</p>")
    monkeypatch.setitem(sys.modules, "xberg", None)
    report = await index_folder(storage, tmp_path, name="co")
    assert report.unchanged == ["co/kept.html"]
    assert report.skipped["co/changed.html"].endswith("pip install 'koog-rag[documents]'")
    assert [each.text for each in await stored(storage)] == ["changed", "kept"]


STAND_IN = """
import json, os, sys, time
print(flush=True)
for line in sys.stdin.buffer:
    text = sys.stdin.buffer.read(json.loads(line)["size"]).decode()
    if text == "hang":
        time.sleep(600)
    if text == "crash":
        os._exit(1)
    print(json.dumps({"text": text, "pages": []}), flush=True)
"""


async def test_a_file_that_hangs_or_crashes_the_reader_stops_no_other(
    storage, tmp_path, monkeypatch
):
    monkeypatch.setattr(_convert, "_COMMAND", [sys.executable, "-c", STAND_IN])
    monkeypatch.setattr(_convert, "_SECONDS", 2)
    for name in "crash", "hang", "well":
        (tmp_path / f"{name}.pdf").write_text(name)
    report = await index_folder(storage, tmp_path, name="co")
    assert report.indexed == ["co/well.pdf"]
    assert list(report.skipped) == ["co/crash.pdf", "co/hang.pdf"]


async def test_cancelling_ends_the_reader(storage, tmp_path, monkeypatch):
    started = []
    start = _convert.Converter._start
    monkeypatch.setattr(_convert, "_COMMAND", [sys.executable, "-c", STAND_IN])
    monkeypatch.setattr(
        _convert.Converter, "_start", lambda self: started.append(start(self)) or started[0]
    )
    (tmp_path / "a.pdf").write_text("hang")
    task = asyncio.create_task(index_folder(storage, tmp_path))
    while not started:
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert started[0].poll() is not None
