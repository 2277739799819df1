"""A small company's documents, written by the libraries that people write them with."""

import datetime

import docx
import openpyxl
import pptx
from fpdf import FPDF
from PIL import Image

NEXT_LINE = {"new_x": "LMARGIN", "new_y": "NEXT"}
PAGE = """<!doctype html><html><head><title>Intranet</title><style>p { color: teal }</style>
<script>trackVisitor()</script></head><body><form>
<header><nav><a href="/">Home</a></nav><h1>Café</h1></header><h2>Lunch</h2>
<p>The canteen serves <a href="/menu?day=1">soup</a> from noon, for 4&nbsp;€.</p></form></body>
</html>"""


class Letterhead(FPDF):
    def header(self):
        self.set_font("helvetica", size=11)
        self.cell(h=20, text="Pumps Ltd, for internal use", **NEXT_LINE)

    def footer(self):
        self.set_y(-15)
        self.cell(text=f"Revision 7, sheet {self.page_no()}")


def manual(path, *, writer=FPDF, repeat_header=True, **passwords):
    """Text on pages 1 and 2, a picture alone on page 3, and a table on pages 4 and 5."""
    pdf = writer()
    if passwords:
        pdf.set_encryption(**passwords)
    pdf.add_page()
    pdf.set_font("helvetica", "B", 20)
    pdf.cell(h=14, text="Warranty", **NEXT_LINE)
    pdf.set_font("helvetica", size=11)
    pdf.multi_cell(0, text="The pump is guaranteed for two years from the day of delivery. " * 4)
    pdf.add_page()
    pdf.multi_cell(0, text="Damage by frost is never covered, so drain the pump before winter.")
    pdf.add_page()
    pdf.image(Image.new("RGB", (60, 80), "grey"), w=150)
    pdf.add_page()
    with pdf.table(repeat_headings=int(repeat_header)) as table:
        table.row(["Spare", "Kind", "Euros"])
        for number in range(50):
            table.row([f"SP-{700 + number}", f"Gasket size {number}", str(number + 3)])
    pdf.output(str(path))


def scan(path):
    Image.new("RGB", (60, 80), "white").save(path)


def handbook(path):
    document = docx.Document()
    document.add_heading("Staff", 1)
    document.add_heading("Leave", 2)
    document.add_paragraph("Everyone has 28 days of paid holiday a year.")
    document.add_heading("Phones", 2)
    table = document.add_table(0, 2)
    for row in [("Person", "Extension"), *[(f"Desk {n}", str(5100 + n)) for n in range(80)]]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(path)


def prices(path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Prices 2026"
    sheet.append(["Price list, without VAT"])
    sheet.merge_cells("A1:D1")
    sheet.append([])
    sheet.append(["Part", "Name", "Price", "Since"])
    for number in range(120):
        sheet.append([f"AB-129-{number}", "Nut | M3\nzinc", 0.1 + 0.2, datetime.date(2026, 3, 4)])
    book.create_sheet("Unused")
    sheet = book.create_sheet("Depots")
    sheet.append(["Town", "Keeper"])
    sheet.append(["Tromsø", "Ingrid Solberg"])
    book.save(path)


def slides(path):
    deck = pptx.Presentation()
    for title, text in [("Plan", "Open a shop in Lyon"), ("", ""), ("Risks", "The river floods")]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
        slide.placeholders[1].text = text
    deck.save(path)


def company(folder):
    folder.mkdir()
    manual(folder / "Pump manual.PDF")
    handbook(folder / "handbook.docx")
    prices(folder / "prices.xlsx")
    slides(folder / "plan.pptx")
    (folder / "~$handbook.docx").write_bytes(b"\x05owner")
    (folder / "intranet.html").write_bytes(PAGE.encode("cp1252"))
    rows = [f"K-{number};Müller & Söhne;{number},50" for number in range(100)]
    table = "\r\n".join(["Open invoices;;", ";;", "Invoice;Customer;Amount", *rows])
    (folder / "invoices.csv").write_bytes(table.encode("utf-8-sig"))
    (folder / "parking.txt").write_bytes("Bicycles go behind the café.\r\n".encode("utf-16"))
    (folder / "pay.py").write_text("# Money\ndef round_to_cents(amount):\n    return amount\n")
    return folder
