"""A PDF is read as its pages show it. The drugs are invented."""

import io
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

import medmagi
from benchmarks.documents import case_faults, probe_faults, rows
from benchmarks.tables import OWN_PROBES, outcomes
from medmagi.files.documents import doubts
from medmagi.files.documents.entries import Gap
from medmagi.files.documents.opening import read_entries
from medmagi.files.documents.pdf.highlight import marked_page
from medmagi.text.passages import passages

OLD, NEW = "Give 75 mg of orvane at noon.", "Give 25 mg of orvane at noon."
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    doubts.can_read_pictures.cache_clear()
    yield
    doubts.can_read_pictures.cache_clear()


def drawn(path, draw):
    canvas = Canvas(str(path))
    draw(canvas)
    canvas.save()
    return path


def pages(path):
    return [e.text for e in read_entries(path, path.name, None) if not isinstance(e, Gap)]


def cells(text):
    lines = (line for line in text.split("\n") if line.startswith("|") and "---" not in line)
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def in_a_false_font(canvas, before, code, after, face="Symbol"):
    """The glyph at `code`, under a map that calls it m."""
    from reportlab.pdfbase.pdfdoc import PDFDictionary, PDFName, PDFStream

    lie = f"1 beginbfchar <{code:02X}> <006D> endbfchar"
    font = PDFDictionary({"Type": PDFName("Font"), "Subtype": PDFName("Type1")})
    font["BaseFont"], font["ToUnicode"] = PDFName(face), PDFStream(content=lie)
    fonts = canvas._doc.idToObject["BasicFonts"].dict
    fonts["Lie"] = canvas._doc.Reference(font)
    canvas.addLiteral(
        f"BT 72 700 Td /F1 12 Tf ({before}) Tj /Lie 12 Tf <{code:02X}> Tj /F1 12 Tf ({after}) Tj ET"
    )


@pytest.mark.parametrize(
    ("code", "sign"), [(0x6D, "µ"), (0xB1, "±"), (0xB3, "≥"), (0xA3, "≤"), (0xB4, "×"), (0x62, "β")]
)
def test_a_sign_is_read_from_its_shape_and_not_its_code(tmp_path, without_ocr, code, sign):
    path = drawn(tmp_path / "a.pdf", lambda c: in_a_false_font(c, "Orvane 40 ", code, "g is used."))
    assert pages(path) == [f"Orvane 40 {sign}g is used."]


def test_an_honest_letter_in_a_font_of_its_own_is_left_alone(tmp_path, without_ocr):
    def draw(canvas):
        in_a_false_font(canvas, "Orvane 40 ", 0x6D, "g is used.", "Times-Italic")

    assert pages(drawn(tmp_path / "a.pdf", draw)) == ["Orvane 40 mg is used."]


def test_no_dose_is_supported_from_a_page_with_a_sign_that_cannot_be_read(tmp_path, without_ocr):
    def draw(canvas):
        in_a_false_font(canvas, "Orvane 40 ", 0xA7, "g is used.")  # a club, as on a playing card
        canvas.drawString(72, 680, f"{NEW} Keep it dry.")

    path = drawn(tmp_path / "a.pdf", draw)
    check = medmagi.check(f"{NEW} Keep it dry.", path)
    assert [each.support for each in check.sentences] == ["unchecked", "supported"]
    assert check.sentences[0].reason == check.references[0].doubt == doubts.UNKNOWN_SIGN
    assert "40 mg" not in check.references[0].text
    assert "on page 1" in check.notes[0] and "[ocr]" in check.notes[0]


def covered(canvas):
    canvas.drawString(72, 700, OLD)
    canvas.setFillColor("yellow")
    canvas.rect(70, 695, 300, 18, stroke=0, fill=1)


def white(canvas):
    canvas.setFillColor("white")
    canvas.drawString(72, 700, OLD)


def black_on_black(canvas):
    canvas.rect(70, 695, 300, 18, fill=1)
    canvas.drawString(72, 700, OLD)


def unpainted(canvas):
    canvas.drawString(72, 700, OLD, mode=3)


def struck(canvas):
    canvas.drawString(72, 700, OLD)
    canvas.line(72, 704, 72 + canvas.stringWidth(OLD), 704)


def slanted(canvas):
    canvas.rotate(30)
    canvas.drawString(350, 450, OLD)


def off_the_page(canvas):
    canvas.drawString(72, -40, OLD)


@pytest.mark.parametrize(
    "hide", [covered, white, black_on_black, unpainted, struck, slanted, off_the_page]
)
def test_text_that_is_not_shown_or_is_struck_out_is_left_out(tmp_path, hide):
    def draw(canvas):
        canvas.saveState()
        hide(canvas)
        canvas.restoreState()
        canvas.drawString(72, 650, NEW)

    assert pages(drawn(tmp_path / "a.pdf", draw)) == [NEW]


def test_text_shows_through_a_highlight_though_it_is_drawn_twice(tmp_path):
    def draw(canvas):
        for _ in range(2):
            canvas.drawString(72, 700, NEW)
        canvas.line(72, 698, 250, 698)
        canvas.setFillColor("yellow", alpha=0.3)
        canvas.rect(70, 695, 300, 18, stroke=0, fill=1)

    assert pages(drawn(tmp_path / "a.pdf", draw)) == [NEW]


def test_a_filled_form_states_only_what_was_typed_and_ticked(tmp_path):
    def draw(canvas):
        canvas.drawString(72, 740, "Weight:")
        canvas.acroForm.textfield(name="w", x=150, y=735, height=18, value="61 kg")
        for y, line in ((700, OLD), (670, NEW)):
            canvas.acroForm.checkbox(name=line, x=72, y=y - 3, size=14, checked=line == NEW)
            canvas.drawString(95, y, line)

    [text] = pages(drawn(tmp_path / "a.pdf", draw))
    assert text.split() == f"Weight: 61 kg {NEW}".split()


DOSE = st.integers(1, 999).map("{} mg".format)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(DOSE | st.just(""), DOSE, DOSE | st.just("")), min_size=2, max_size=90),
    st.sampled_from([GRID, [("LINEBELOW", (0, 0), (-1, 0), 1, "black")], []]),
    st.sampled_from(["LEFT", "RIGHT", "CENTRE"]),
)
def test_every_cell_stays_under_its_heading_on_every_page(tmp_path_factory, doses, style, align):
    headings = ["Drug", "Infants", "Children", "Adults"]
    body = [[f"Orvane {chr(65 + n // 26)}{chr(65 + n % 26)}", *row] for n, row in enumerate(doses)]
    path = tmp_path_factory.mktemp("table") / "a.pdf"
    table = Table([headings, *body], 90, style=[*style, ("ALIGN", (1, 0), (-1, -1), align)])
    SimpleDocTemplate(str(path)).build([table])
    read = [cells(text) for text in pages(path)]
    assert {tuple(rows[0]) for rows in read} == {tuple(headings)}
    assert [row for rows in read for row in rows[1:]] == body


def test_merged_and_wrapped_cells(tmp_path):
    data = [
        ["Drug", "Route", "Usual dose\nfor adults"],
        ["Orvane", "By mouth", "20 mg\nwith food"],
        ["", "Infusion", "5 mg"],
        ["Peltrix", "By mouth", "1 g"],
    ]
    style = [*GRID, ("SPAN", (0, 1), (0, 2)), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build([Table(data, style=style)])
    assert cells(pages(tmp_path / "a.pdf")[0]) == [
        ["Drug", "Route", "Usual dose for adults"],
        ["Orvane", "By mouth", "20 mg with food"],
        ["Orvane", "Infusion", "5 mg"],
        ["Peltrix", "By mouth", "1 g"],
    ]


def test_columns_stored_across_are_read_downwards_without_their_line_numbers(tmp_path):
    left = [
        "Most adults can be given the",
        "usual amount of orvane with",
        "food, and need no tests at",
        "all in the first year of use.",
    ]
    right = [
        "Small children must never be",
        "given orvane by any route or",
        "in any amount, as no trial has",
        "shown it to be safe for them.",
    ]

    def across(canvas):
        for n, pair in enumerate(zip(left, right, strict=True)):
            for x, line in zip((72, 300), pair, strict=True):
                canvas.drawString(x, 700 - 15 * n, line)

    def numbered(canvas):
        for n, line in enumerate(left + right):
            canvas.drawRightString(50, 700 - 15 * n, str(8 + n))
            canvas.drawString(72, 700 - 15 * n, line)

    for draw in (across, numbered):
        assert pages(drawn(tmp_path / "a.pdf", draw))[0].split() == " ".join(left + right).split()


@pytest.fixture
def scan(tmp_path):
    picture = Image.new("L", (1190, 1684), 255)
    ImageDraw.Draw(picture).text((150, 300), NEW, font=ImageFont.load_default(30))

    def draw(canvas):
        canvas.drawString(72, 700, "Orvane is kept dry.")
        canvas.showPage()
        canvas.drawImage(ImageReader(picture), 0, 0, 595, 842)
        canvas.drawString(72, 20, "Copied for the ward library. Not for sale.")

    return drawn(tmp_path / "scan.pdf", draw)


@pytest.mark.slow
def test_a_stamped_scan_is_named_and_is_read_once_the_extra_is_there(scan, monkeypatch):
    with monkeypatch.context() as plain_install:
        plain_install.setattr("medmagi.files.documents.doubts.find_spec", lambda _: None)
        doubts.can_read_pictures.cache_clear()
        notes = medmagi.search("orvane", library=scan).sources[0].notes
    doubts.can_read_pictures.cache_clear()
    assert "on page 2" in notes[1] and "pip install '.[ocr]'" in notes[1]
    answer = medmagi.ask("How much orvane is given at noon?", library=scan)
    assert NEW in answer.sections[0].sentences[0].text
    assert answer.references[0].doubt == doubts.READ_FROM_PICTURE


def test_the_picture_of_a_page_marks_the_passage_alone(tmp_path):
    def draw(canvas):
        canvas.drawString(72, 700, OLD)
        canvas.drawString(72, 400, NEW)

    picture = Image.open(io.BytesIO(marked_page(drawn(tmp_path / "a.pdf", draw), 1, [NEW])))
    red, blue = picture.getchannel("R"), picture.getchannel("B")
    marked = {y for y in range(picture.height) if red.getpixel((200, y)) != blue.getpixel((200, y))}
    assert marked and all(abs(y / 2 - (842 - 404)) < 8 for y in marked)
    with pytest.raises(medmagi.InputError, match="no page 2"):
        marked_page(tmp_path / "a.pdf", 2, [])


def test_real_articles_are_read_with_no_silent_garbling(shared, without_ocr):
    folder = shared / "recorded/pdfs"
    probes = [probe for probe in rows(folder / "probes.jsonl") if "scan" not in probe["file"]]
    faults = {probe["question"]: probe_faults(probe, folder) for probe in probes}
    assert {question: why for question, why in faults.items() if why} == {}


@pytest.mark.parametrize("name", ["bmc-trauma-2010", "npj-microgravity-2021", "mhlw-notice-2013"])
def test_a_sound_file_draws_no_warning(shared, without_ocr, name):
    entries = list(read_entries(shared / f"recorded/pdfs/{name}.pdf", name, None))
    assert entries and not [each for each in entries if isinstance(each, Gap) or each.doubt]


def test_the_hard_documents_are_right_or_named(shared, tmp_path_factory, without_ocr):
    folder = shared / "cases/documents"
    faults = {
        case["file"]: case_faults(case, folder, tmp_path_factory.mktemp("case"))
        for case in rows(folder / "cases.jsonl")
    }
    assert len(faults) > 20 and {name: why for name, why in faults.items() if why} == {}


def built(path, *parts):
    SimpleDocTemplate(str(path), title="").build(list(parts))
    return path


@pytest.mark.parametrize("left", [60, 400])
@pytest.mark.parametrize("shape", ["square", "ring"])
def test_a_box_that_is_only_drawn_counts_as_one(tmp_path, shape, left):
    def draw(canvas):
        for y, line in ((700, OLD), (670, NEW)):
            canvas.drawString(80, y, line)
            if shape == "square":
                canvas.rect(left, y - 1, 10, 10)
            else:
                canvas.circle(left + 5, y + 4, 5)
        canvas.line(left, 669, left + 10, 679)

    assert pages(drawn(tmp_path / "a.pdf", draw)) == [NEW]


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_wrapped_cells_with_no_rules_stay_in_their_rows(tmp_path, align):
    table = [
        ["Drug", "Adults", "Children"],
        ["Orvane", "200 mg every 8 hours for two days, then 100 mg daily", "5 mg/kg"],
        ["Peltrix", "30 mg", "15 mg/kg every 6 hours when the weight is under 40 kg"],
    ]
    wrapped = [[Paragraph(cell) for cell in row] for row in table]
    style = [("VALIGN", (0, 0), (-1, -1), align)]
    [text] = pages(built(tmp_path / "a.pdf", Table(wrapped, [110] * 3, style=style)))
    assert cells(text) == table


def test_a_drug_named_beside_the_middle_of_its_rows_heads_them_all(tmp_path):
    table = [["Drug", "Route", "Dose"]]
    for drug, dose in (("Orvane", 1), ("Peltrix", 8)):
        table += [["", "Oral", f"{dose}0 mg"], [drug, "IV", f"{dose} mg"], ["", "Rectal", "5 mg"]]
    rules = [("LINEBELOW", (0, n), (-1, n), 0.5, "black") for n in (0, 3, 6)]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [110] * 3, style=rules)))
    assert [row[0] for row in cells(text)] == ["Drug", *["Orvane"] * 3, *["Peltrix"] * 3]


def test_a_notes_number_is_no_power_and_the_note_stays_with_its_dose(tmp_path):
    table = [["Drug", "Dose (mg)"], ["Orvane", Paragraph("10<super>2</super>")], ["Peltrix", "7"]]
    note = Paragraph("<super>2</super> For the first week only.")
    path = built(tmp_path / "a.pdf", Table(table, [110] * 2, style=GRID), Spacer(1, 9), note)
    assert cells(pages(path)[0])[1] == ["Orvane", "10 (For the first week only)"]
    marks = [medmagi.check(f"Orvane is given at {n} mg.", path).support for n in (10, 100)]
    assert marks == ["unchecked", "unsupported"]


def test_the_room_that_struck_words_leave_is_no_column(tmp_path):
    lines = ["Give <strike>300 mg</strike> 150 mg at first.", "It is <strike>not</strike> safe."]
    [text] = pages(built(tmp_path / "a.pdf", *map(Paragraph, lines)))
    assert text == "Give 150 mg at first.\nIt is safe."


def test_an_earlier_edition_is_known_by_its_printed_title_and_draws_a_caution(tmp_path):
    for name, issued, line in (("a.pdf", "May 2016", OLD), ("b.pdf", "June 2024", NEW)):
        title = Paragraph("<font size=18>Gout guideline</font>")
        built(tmp_path / name, title, Spacer(1, 20), Paragraph(f"Of {issued}."), Paragraph(line))
    old, new = (medmagi.check(each, tmp_path).sentences[0] for each in (OLD, NEW))
    assert "2016-05, and there is a later one" in old.doubts[0] and not new.doubts


def test_an_accent_that_is_drawn_apart_joins_its_letter(tmp_path):
    def draw(canvas):
        canvas.drawString(72, 700, "It is 2.2 A wide.")
        canvas.drawString(73 + canvas.stringWidth("It is 2.2 "), 702, "¨")

    assert pages(drawn(tmp_path / "a.pdf", draw)) == ["It is 2.2 Ä wide."]


def test_a_cell_that_spans_two_rows_does_not_fuse_them(tmp_path):
    table = [["Drug", "Use", "Dose"], ["Orvane", "Gout", "4 g"], ["", "Asthma", "None"]]
    style = [("SPAN", (0, 1), (0, 2)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90] * 3, style=style)))
    assert cells(text) == [*table[:2], ["Orvane", "Asthma", "None"]]


def test_two_tables_side_by_side_stay_two(tmp_path):
    halves = [[["Drug", "Dose"], ["Orvane", f"{n} mg"], ["Peltrix", f"{n}0 mg"]] for n in (1, 7)]
    pair = Table([[Table(half, [70] * 2, style=GRID) for half in halves]], [170] * 2)
    [text] = pages(built(tmp_path / "a.pdf", pair))
    assert cells(text) == [*halves[0], *halves[1]]


def test_ruled_columns_stay_apart_though_no_line_fills_both(tmp_path):
    table = [["Organ", "Often", "Rarely"], ["Gut", "", "Nausea"], ["Skin", "Rash", ""]]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [70] * 3, style=GRID)))
    assert cells(text) == table


def test_a_box_filled_with_colour_is_ticked(tmp_path):
    def draw(canvas):
        for y, line in ((700, OLD), (670, NEW)):
            canvas.rect(60, y - 1, 10, 10, stroke=line == OLD, fill=line == NEW)
            canvas.drawString(80, y, line)

    assert pages(drawn(tmp_path / "a.pdf", draw)) == [NEW]


def test_one_slides_title_does_not_head_the_next(tmp_path):
    def draw(canvas):
        for title, line in (("Orvane in acute gout", OLD), ("Asthma", NEW)):
            canvas.setFontSize(28)
            canvas.drawString(60, 760, title)
            canvas.setFontSize(12)
            canvas.drawString(60, 700, line)
            canvas.showPage()

    _, second = read_entries(drawn(tmp_path / "a.pdf", draw), "a.pdf", None)
    assert (second.title, second.text) == ("a", f"## Asthma\n\n{NEW}")


RULED = [("LINEBELOW", (0, 0), (-1, 0), 1, "black")]
DOSES = [["Orvane", "10 mg", "20 mg"], ["Peltrix", "30 mg", "40 mg"], ["Zudine", "5 mg", "6 mg"]]
UNPROVED = {
    "no header": DOSES,
    "a heading that is also a value": [["Drug", "Never", "Oral"], *DOSES, ["Alvex", "Never", "1"]],
    "a column with no heading": [["Drug", "Children", ""], *DOSES],
    "two headings alike": [["Drug", "Dose", "Dose"], *DOSES],
    "a second header": [["Drug", "Oral", "Rectal"], *DOSES, ["", "Infants", "Adults"], *DOSES],
    "values above the first label": [["Drug", "Oral", "Rectal"], ["", "1 mg", "2 mg"], *DOSES],
    "a cell cut in two": [["Drug", "Oral", "Rectal"], ["Alvex", "1 (0 to", "2 (1 to"], *DOSES],
    "two rows of one name": [["Drug", "Oral", "P"], *DOSES, ["Men", "", "0.6"], *DOSES],
    "a row with no label": [["Drug", "Children", "Adults"], *DOSES, ["", "7 mg", "8 mg"]],
    "a group that is not indented": [["Drug", "Oral", "Rectal"], ["Children", "", ""], *DOSES],
    "a flush group with a P value": [
        ["Drug", "Oral", "P"],
        ["Women", "", "0.04"],
        ["Orvane", "12", ""],
        ["Zudine", "30", ""],
    ],
    "a flush group with a count": [
        ["Drug", "Patients", "Dose"],
        ["Women", "40", ""],
        ["Orvane", "", "5 mg"],
        ["Zudine", "", "9 mg"],
    ],
    "a label beside two rows": [
        ["", "", "Dose"],
        ["Vitamin A", "Oral", "1"],
        ["Acid", "Skin", "7"],
    ],
}


def laid_out(text):
    return [line[2:] for line in text.split("\n") if line.startswith("│") and "---" not in line]


@pytest.mark.parametrize("table", UNPROVED.values(), ids=UNPROVED)
def test_a_table_that_is_not_proved_is_laid_out_as_printed(tmp_path, table):
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90] * 3, style=RULED)))
    assert not cells(text)
    places = [
        {line.rindex(row[n]) for line, row in zip(laid_out(text), table, strict=True) if row[n]}
        for n in (0, 2)
    ]
    assert [len(each) for each in places] == [1, 1]


def test_laid_out_text_is_supported_only_by_seats_that_see_it_whole(tmp_path, serve_model):
    table = [["Drug", "Dose (mg)", "Dose (mg)"], ["Orvane by mouth", "100", "75"]]
    table += [[f"Peltrix {n}", f"{n}", "3"] for n in range(30)]
    path = built(tmp_path / "a.pdf", Table(table, [150] * 3, style=RULED))
    [text] = pages(path)
    assert list(passages(f"Doses follow.\n\n{text}\n\nThat is all.", 300))[-2].endswith(text)
    marks = [medmagi.check(copy, path).support for copy in (text, laid_out(text)[1])]
    assert marks == ["unchecked", "unchecked"]

    vote = {"quote": laid_out(text)[1], "reason": "The row says so.", "verdict": "supported"}
    server = serve_model(lambda request: dict.fromkeys(request.fields, vote))
    check = medmagi.check("Orvane is given at 100 mg.", path, models=server.models("a"))
    assert check.support == "supported" and text in server.requests[0].prompt
    assert medmagi.check("Orvane is given at 150 mg.", path).support == "unsupported"


@pytest.mark.parametrize(
    ("first", "second", "headings"),
    [
        ([["Drug", "Children", "Adults"], *DOSES], DOSES, ["Drug", "Children", "Adults"]),
        ([["Drug", "Dose", "Dose"], *DOSES], DOSES, None),
        ([["Drug", "Children", "Adults"], *DOSES], [["Drug", "Oral", "Oral"], *DOSES], None),
    ],
    ids=["proved", "not proved", "another header"],
)
def test_only_proved_headings_go_over_a_page_break(tmp_path, first, second, headings):
    halves = Table(first, [90] * 3, style=RULED), PageBreak(), Table(second, [90] * 3)
    _, text = pages(built(tmp_path / "a.pdf", *halves))
    assert cells(text) == ([headings, *DOSES] if headings else [])
    assert len(laid_out(text)) == (0 if headings else len(second))


def test_a_spanning_heading_and_an_indented_group_reach_each_value(tmp_path):
    table = [["", "Adults", "", "Children", ""], ["Drug", "First", "Later", "Oral", "Rectal"]]
    table += [["Gout", *[""] * 4], ["    Orvane", *"1234"], ["Asthma", *[""] * 4]]
    table += [["    Orvane", *"5678"]]
    style = [("LINEBELOW", (0, 1), (-1, 1), 1, "black"), *GRID]
    style += [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [80] * 5, style=style)))
    header, *body = cells(text)
    assert header[1:] == ["Adults First", "Adults Later", "Children Oral", "Children Rectal"]
    assert body[1::2] == [["Gout: Orvane", *"1234"], ["Asthma: Orvane", *"5678"]]


def test_a_pictured_table_and_a_drawn_sign_leave_marks(tmp_path, without_ocr):
    def draw(canvas):
        canvas.drawString(72, 700, "Stop orvane at a clearance of")
        x = 75 + canvas.stringWidth("Stop orvane at a clearance of")
        canvas.drawImage(ImageReader(Image.new("L", (8, 8))), x, 700, 7, 7)
        canvas.drawString(x + 10, 700, "30 or so.")
        canvas.drawString(72, 650, "Table 1. Doses by weight.")
        canvas.drawImage(ImageReader(Image.new("L", (300, 90), 99)), 72, 550, 300, 90)

    path = drawn(tmp_path / "a.pdf", draw)
    check = medmagi.check("Stop orvane at a clearance of 30 or so.", path)
    assert "of \ufffd 30" in check.references[0].text and check.support == "unchecked"
    assert check.references[0].text.endswith("weight.\n\n[unread: picture of a table]")
    assert "[unread: picture of a table]" in check.notes[1]


@pytest.mark.slow
def test_no_value_of_a_real_table_stands_under_a_wrong_heading(shared, without_ocr):
    cases = shared / "cases/tables"
    given = Counter(result for _, result in outcomes(cases / "probes.jsonl", cases))
    own = Counter(result for _, result in outcomes(OWN_PROBES, shared / "recorded/pdfs"))
    assert {*given, *own} <= {"grid", "laid out"} and own["grid"] >= 0.7 * own.total()


def test_a_group_heading_is_not_lost_over_a_page_break(tmp_path):
    header, group = ["Drug", "Oral", "Rectal"], ["Children", "", ""]
    for first in ([header, *DOSES, group], [header, group, *DOSES]):
        halves = [Table(each, [90] * 3, style=GRID) for each in (first, [header, *DOSES])]
        _, text = pages(built(tmp_path / "a.pdf", halves[0], PageBreak(), halves[1]))
        assert not cells(text) and len(laid_out(text)) == 4


def test_close_cells_are_laid_out_under_their_own_headings(tmp_path):
    table = [["Drug", "Dose", "Dose", "Days"], ["Orvane", "1000", "2000", "3"], ["Zudine", *"456"]]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90, 32, 32, 32], style=RULED)))
    places = {line.rindex(row[3]) for line, row in zip(laid_out(text), table, strict=True)}
    assert len(places) == 1


def test_a_tall_ruled_body_keeps_its_header(tmp_path):
    table = [["Drug", "Children", "Adults"], *DOSES * 8]
    style = [*RULED, ("BOX", (0, 0), (-1, -1), 1, "black")]
    style += [("LINEBEFORE", (1, 0), (-1, -1), 1, "black")]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90] * 3, style=style)))
    assert " ".join(laid_out(text)).split() == " ".join(map(" ".join, table)).split()
    assert "\n\n" not in text


def printed(path, lines, places, pitch=12, rules=(), top=700):
    """Stored a line at a time, as TeX does. A line that begins with * is bold."""

    def draw(canvas):
        for n, line in enumerate(lines):
            for x, text in zip(places, line.split("|"), strict=False):
                canvas.setFont("Helvetica-Bold" if text.startswith("*") else "Helvetica", 10)
                indent = 3 * (len(text) - len(text.lstrip()))
                canvas.drawString(x + indent, top - pitch * n, text.strip("* "))
        for n in rules:
            canvas.line(70, top - pitch * n - 3, places[-1] + 60, top - pitch * n - 3)

    [text] = pages(drawn(path / "a.pdf", draw))
    return text


def test_a_label_that_may_wrap_beside_two_rows_is_not_split(tmp_path):
    lines = [
        "Drug|Route|Dose",
        "Orvane Sodium|Oral|10 mg",
        "Succinate|Rectal|5 mg",
        "Zinc|Skin|7 mg",
    ]
    assert not cells(printed(tmp_path, lines, [72, 160, 230], rules=[0]))
    assert len(cells(printed(tmp_path, lines, [72, 260, 330], rules=[0]))) == 4


@pytest.mark.parametrize(
    ("labels", "rules"),
    [
        ("Men Gout Rash Women Gout Rash", []),
        ("Men Gout Rash Women Acne Pain All", [3, 6]),
        ("*Men Gout Rash *All *Women Acne Pain", []),
        ("Men Gout Rash Women Acne Pain All", []),
        ("*Men Gout Rash *Women Acne Pain All", []),
        ("*Old Gout Rash *Young Acne Pain", []),
        ("*Old Gout Rash *Women Acne Pain *All", []),
    ],
)
def test_a_group_with_no_indent_is_laid_out(tmp_path, labels, rules):
    rows = [each if "en" in each else f"{each}|{n}|9" for n, each in enumerate(labels.split())]
    text = printed(tmp_path, ["Event|Orvane|Placebo", *rows], [72, 200, 300], 15, [0, *rules])
    assert not cells(text)
    assert [line.split()[0] for line in laid_out(text)[1:]] == labels.replace("*", "").split()


def test_dot_leaders_hide_no_indent(tmp_path):
    def draw(canvas):
        rows = [(72, "Drug", "Dose"), (72, "Orvane", "9"), (82, "Oral", "5"), (82, "Rectal", "4")]
        for n, (x, label, value) in enumerate(rows):
            dots = int((200 - x - canvas.stringWidth(label)) / canvas.stringWidth(".")) * bool(n)
            slack = (200 - x - canvas.stringWidth(label + "." * dots)) * bool(n)
            canvas.drawString(x, 700 - 15 * n, label + "." * dots, charSpace=slack / (dots + 6))
            canvas.drawString(250, 700 - 15 * n, value)

    [text] = pages(drawn(tmp_path / "a.pdf", draw))
    assert [row[0] for row in cells(text)] == ["Drug", "Orvane", "Orvane: Oral", "Orvane: Rectal"]


@pytest.mark.parametrize("style", [[], RULED, GRID])
@pytest.mark.parametrize("align", ["TOP", "MIDDLE"])
def test_a_table_of_long_sentences_is_no_running_text(tmp_path, style, align):
    advice = "Give orvane with food to {} who have had gout for more than a year and who take no "
    advice += "other drug for it at the time."
    table = [["Do", "Do not"], *([advice.format(a), advice.format(b) * 2] for a, b in ["AB", "CD"])]
    wrapped = [[Paragraph(cell) for cell in row] for row in table]
    style = [*style, ("VALIGN", (0, 0), (-1, -1), align)]
    [text] = pages(built(tmp_path / "a.pdf", Table(wrapped, [220] * 2, style=style)))
    assert cells(text) == table or all(line.startswith("│") for line in text.split("\n"))


def test_a_running_head_stays_out_of_the_table_below_it(tmp_path):
    head = "Vol. 3|No. 2|A trial of orvane in adults with acute gout|2020"
    lines = [head, "", "", "Drug|Children|Adults", *map("|".join, DOSES)]
    text = printed(tmp_path, lines, [72, 150, 230, 480], top=800)
    assert cells(text) == [["Drug", "Children", "Adults"], *DOSES]


def test_a_header_with_no_rules_stays_with_its_ruled_body(tmp_path):
    table = [["Drug", "Children", "Adults"], ["Alvex", "Never", "Oral"], *DOSES]
    style = [("GRID", (0, 1), (-1, -1), 0.5, "black")]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90] * 3, style=style)))
    assert (cells(text) or [laid_out(text)[0].split()])[0] == table[0]


def test_repeated_names_show_which_columns_a_heading_spans(tmp_path):
    lines = ["|Orvane||Placebo", "Event|Mean|SD|Mean|SD", "Gout|1|2|3|4", "Rash|5|6|7|8"]
    header, *_ = cells(printed(tmp_path, lines, [72, 150, 220, 290, 360], rules=[1]))
    assert header[1:] == ["Orvane Mean", "Orvane SD", "Placebo Mean", "Placebo SD"]


def test_a_heading_that_may_span_is_not_given_to_its_first_column_alone(tmp_path):
    lines = ["|Orvane", "|Sodium|Placebo", "Gout|1|2", "Rash|5|6"]
    assert not cells(printed(tmp_path, lines, [72, 150, 300], rules=[1]))
    assert cells(printed(tmp_path, lines, [72, 150, 210], rules=[1]))[0][1] == "Orvane Sodium"


def test_a_figure_between_two_columns_is_put_under_neither(tmp_path):
    lines = [
        "Event|Patients||Share|P",
        "Gout|12||40.25|0.5",
        "Rash|15||50.25|0.1",
        "Age||45.2 (9.5)||0.3",
    ]
    assert not cells(printed(tmp_path, lines, [72, 150, 195, 230, 300], rules=[0]))


@pytest.mark.parametrize("form", ["outlines", "strips"])
def test_a_table_of_shapes_leaves_a_mark(tmp_path, form):
    def draw(canvas):
        canvas.drawString(72, 740, NEW)
        for y in range(600, 680, 14):
            if form == "strips":
                canvas.drawImage(ImageReader(Image.new("L", (300, 14), 99)), 72, y, 300, 14)
            for x in range(72, 300, 9) if form == "outlines" else ():
                canvas.ellipse(x, y, x + 5, y + 8, stroke=0, fill=1)
        canvas.drawString(72, 580, "Table 2. Doses by weight")

    assert "[unread: picture of a table]" in pages(drawn(tmp_path / "a.pdf", draw))[0]


def test_a_p_value_midway_between_two_rows_is_given_to_neither(tmp_path):
    table = [["Sex", "Orvane", "Placebo", "P"], ["Men", "4", "5", "0.3"], ["Women", "6", "7", ""]]
    style = [*RULED, ("SPAN", (3, 1), (3, 2)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90] * 4, style=style)))
    assert [line.split()[0] for line in laid_out(text)] == ["Sex", "Men", "0.3", "Women"]


def test_rows_between_the_same_two_rules_are_not_fused(tmp_path):
    table = [["Drug", "Route", "Advice"], ["Orvane", "oral", "with food"], ["", "rectal", "never"]]
    table += [["Zudine", "oral", "fasting"]]
    style = [("LINEBELOW", (0, n), (-1, n), 1, "black") for n in (0, 2)]
    style += [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEBEFORE", (1, 0), (-1, -1), 1, "black")]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [90] * 3, style=style)))
    assert len(laid_out(text)) == 4


def test_labels_in_lower_case_are_rows_of_their_own(tmp_path):
    lines = ["Model|Orvane|Placebo", "dominant|1|2", "additive|(3)|4", "recessive|5|6"]
    text = printed(tmp_path, lines, [72, 130, 190], rules=[0])
    assert cells(text) == [line.split("|") for line in lines]


def test_a_count_and_its_share_that_line_up_are_not_put_under_two_headings(tmp_path):
    lines = ["Event|Orvane||Placebo", "Gout|12|(4.5)|15|(5.6)", "Rash|30|(9.1)|11|(3.2)"]
    text = printed(tmp_path, lines, [72, 150, 168, 250, 268], rules=[0])
    assert not cells(text) and laid_out(text)[1].split() == lines[1].split("|")


@pytest.mark.parametrize("style", [[], RULED])
@pytest.mark.parametrize("align", ["TOP", "BOTTOM"])
@pytest.mark.parametrize(
    "header",
    [
        ["Event", "Orvane (n =<br/>144)", "Placebo (n =<br/>75)"],
        ["Adverse<br/>Event", "Orvane 400<br/>mg (n = 144)", "Peltrix 20<br/>mg (n = 75)"],
    ],
)
def test_a_headers_last_line_is_no_row(tmp_path, header, align, style):
    table = [[*map(Paragraph, header)], *DOSES]
    style = [*style, ("VALIGN", (0, 0), (-1, -1), align)]
    [text] = pages(built(tmp_path / "a.pdf", Table(table, [110] * 3, style=style)))
    assert cells(text) == [[each.replace("<br/>", " ") for each in header], *DOSES]


@pytest.mark.parametrize("order", ["by line", "by column"])
def test_sentences_in_unruled_columns_stay_under_their_own_heading(tmp_path, order):
    rest = ["have had gout for more than a year and who", "take no other drug for it at the time."]
    columns = [
        [heading, *[f"Give orvane with {drink} to those adults who", *rest] * 2]
        for heading, drink in (("Recommended", "water"), ("Not recommended", "milk"))
    ]
    places = [(n, column) for column in (0, 1) for n in range(7)]

    def draw(canvas):
        for n, column in sorted(places) if order == "by line" else places:
            canvas.drawString(50 + 270 * column, 700 - 14 * n, columns[column][n])

    [text] = pages(drawn(tmp_path / "a.pdf", draw))
    assert text.split() == " ".join(columns[0] + columns[1]).split()
