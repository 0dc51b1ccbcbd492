"""Each format, as people really save it."""

import json
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.errors import InputError
from medmagi.files.documents.opening import read_entries
from medmagi.text.passages import passages
from medmagi.text.sentences import split_sentences
from tests.support.documents import read_file, run, write_docx, write_pdf

DOSE = "Give 5 µg if ≥65 years."
NOTE = "高齢者ではゼルバトリンを減量する。"


@pytest.fixture
def read(tmp_path):
    def read(name, content, encoding=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_file(tmp_path / name, encoding))

    return read


def texts(path):
    return [record["text"] for record in read_file(path)]


def sentences(text):
    return [" ".join(span.text.split()) for span in split_sentences(text) if span.is_whole]


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_note_reads_the_same_however_it_was_saved(read, saved_as, newline):
    text = f"---\nTitle: Doses\n\ndate: 2021-04-01\n---\n{DOSE}\n".replace("\n", newline)
    [note] = read("a.md", text.encode(saved_as))
    assert note == {"id": "a.md", "title": "Doses", "text": DOSE, "year": 2021, "date": "2021-04"}


def test_markdown_keeps_exponents_and_drops_what_was_struck_out(read):
    [note] = read(
        "a.md", "Give ~~50~~**5 mg**, 2~4 or 6~8 times, below 10<sup>9</sup>/L.<!-- old -->"
    )
    assert note["text"] == "Give 5 mg, 2~4 or 6~8 times, below 10^9/L."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", NOTE.encode() + b" \x81\xff\n", "--encoding"),
        ("a.txt", "Do\0se", "--encoding utf-16-le"),
        ("a.txt", r"{\rtf1 Dose}", "Rich Text"),
        ("a.mhtml", "Not a page.", "no web page"),
        ("a.ris", "Sign in to export.", "no RIS or MEDLINE record"),
        ("a.doc", "x", "type that is not read"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "password"),
        ("a.html", "<script>app()</script>", "holds no text"),
        ("a.html", "<div>" * 5000 + "Dose", "nested too deeply"),
        ("a.jsonl", '{"text": "a"}\n{"id": 1, "summary": "b"}', 'line 2 has no "text"'),
        ("a.jsonl", '{"text": "a"}\n\n{"text": ', "line 3 is not valid JSON"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "not valid JSON"),
        ("a.jsonl", "\n", "no documents"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_json_as_other_programs_write_it(read):
    clean = read("a.jsonl", json.dumps({"id": "7", "title": "T", "text": DOSE, "year": 2020}))
    row = {"ID": 7.0, " Title": "T", "text": None, "Abstract": DOSE, "year": "２０２０年"}
    for content in (f"\n\ufeff{json.dumps(row)}\r\n\n", json.dumps([row], indent=1)):
        assert read("a.jsonl", content) == clean
    assert read("a.jsonl", f"# Exported\n```json\n{json.dumps(row)}\n```") == clean
    tagged = {"title": "\x1b[32mT\x1b[0m", "text": "<i>E. coli</i> at 10<sup>5</sup>&nbsp;(p<0.01)"}
    [record] = read("a.jsonl", json.dumps(tagged))
    assert (record["title"], record["text"]) == ("T", "E. coli at 10^5\xa0(p<0.01)")
    assert read("a.jsonl", r'{"text": "cut \ud83d"}')[0]["text"] == "cut ?"


@pytest.mark.parametrize(
    ("value", "retracted"), [(True, True), ("Yes", True), ("2021-03-04", True), ("FALSE", None)]
)
def test_a_retraction_is_read_however_it_is_marked(read, value, retracted):
    [record] = read("a.jsonl", json.dumps({"text": "a", "retracted": value}))
    assert record.get("retracted") is retracted


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            "<p>Below 50 × 10<sup>9</sup>/L, eGFR <60 &amp; age >65",
            "Below 50 × 10^9/L, eGFR <60 & age >65",
        ),
        ("<style>.c1{vertical-align:super}</style>10<span class='c0 c1'>9</span>/L", "10^9/L"),
        ("Give <del>50</del><ins>5</ins> <font face=Symbol>m</font>g.", "Give 5 µg."),
        ("Risk fell by 12<sup><a href='#r3'>3</a></sup>.", "Risk fell by 12."),
        ("<nav>Home</nav><script>x</script><p hidden>No</p><h2>Dose</h2>5 mg", "## Dose\n\n5 mg"),
        ("<ul><li>5<li><p>10</ul>2<br>3", "- 5\n\n- 10\n\n2\n3"),
        ("<ruby>減<rt>げん</rt></ruby>量</body></html><p>Late.", "###### 減量\n\nLate."),
        (
            "<table><tr><td rowspan=2>Zelvatrin<td>adult<td>5<tr><td>child<td>2</table>",
            "| Zelvatrin | adult | 5 |\n\n| Zelvatrin | child | 2 |",
        ),
        ("<style>p.old, .x {text-decoration:line-through}</style><p class=old>50<p>5", "5"),
        (
            "Give <sup>1</sup>/<sub>2</sub> or 1<sup>1</sup>&frasl;<sub>2</sub>.",
            "Give 1/2 or 1 1/2.",
        ),
        (
            "If age <img alt=≥> 65<img alt=Chart>, or <u>&gt;</u>9 <u>kg</u>.",
            "If age ≥ 65[unread: picture], or ≥9 kg.",
        ),
        ("Day 2.<sup>4,5</sup> Use F,<sup>99m</sup>Tc.", "Day 2. Use F,^99mTc."),
        ("<font>" * 600 + "Deep.", "Deep."),
    ],
    ids=lambda value: value[:20],
)
def test_a_web_page_reads_as_a_browser_shows_it(read, markup, text):
    assert read("a.html", markup)[0]["text"] == text


def test_a_web_pages_own_charset_and_details(read):
    head = (
        '<meta charset="Shift_JIS"><title>手引き</title><meta name=citation_date content=2019/1/2>'
    )
    [page] = read("a.htm", f"{head}<p>①{NOTE}".encode("cp932"))
    assert (page["title"], page["year"], page["text"]) == ("手引き", 2019, f"①{NOTE}")
    resaved = f'<meta charset="utf-8">{NOTE}'.encode("cp932")
    assert read("a.htm", resaved, "cp932")[0]["text"] == NOTE


def test_a_word_document_reads_as_it_prints_with_changes_accepted(tmp_path):
    path = write_docx(
        tmp_path / "a.docx",
        run("Below 10") + run("9", '<w:vertAlign w:val="superscript"/>') + run("/L."),
        run("Give ")
        + "<w:del><w:r><w:delText>50</w:delText></w:r></w:del>"
        + run("20", "<w:strike/>")
        + f"<w:ins>{run('5 ')}</w:ins>"
        + run("m", '<w:rFonts w:ascii="Symbol"/>')
        + run("g if ")
        + '<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>'
        + f"<w:sdt><w:sdtContent>{run('65 years.')}</w:sdtContent></w:sdt>",
    )
    assert texts(path) == [f"Below 10^9/L.\n\n{DOSE}"]


def equation(markup):
    return f'<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math">{markup}</oMath>'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (run("50", "<w:dstrike/>") + run("5", '<w:dstrike w:val="0"/>'), "5"),
        (run("5") + run("0 (draft)", "<w:vanish/>"), "5"),
        (f'<w:fldSimple w:instr="REF dose">{run("40")}</w:fldSimple>', "40"),
        (
            f"<w:r><w:ruby><w:rubyPr/><w:rt>{run('げん')}</w:rt>"
            f"<w:rubyBase>{run('減')}</w:rubyBase></w:ruby></w:r>",
            "減",
        ),
        (run("10") + run("6", '<w:position w:val="8"/>'), "10^6"),
        (run("&gt;", '<w:u w:val="single"/>') + run("65"), "≥65"),
        (
            equation(
                "<f><fPr/><num><r><t>140-age</t></r></num><den>"
                "<sSup><e><r><t>m</t></r></e><sup><r><t>2</t></r></sup></sSup></den></f>"
            ),
            "(140-age)/(m^2)",
        ),
    ],
    ids=["struck twice", "hidden", "field", "ruby", "raised", "underlined", "equation"],
)
def test_what_word_shows_is_neither_dropped_nor_added_to(tmp_path, runs, text):
    assert texts(write_docx(tmp_path / "a.docx", run("[") + runs + run("]"))) == [f"[{text}]"]


def test_a_page_saved_as_a_single_file(read):
    saved = EmailMessage()
    saved.set_content(
        f"<title>手引き</title><p>{NOTE}<p class=old>50", "html", cte="quoted-printable"
    )
    saved.add_related("<p>An advertisement.", "html")
    saved.add_related('@charset "utf-8";\n.old { text-decoration: line-through; }', "css")
    [page] = read("a.MHTML", saved.as_bytes())
    assert (page["title"], page["text"]) == ("手引き", NOTE)


def test_a_word_table_keeps_its_rows(tmp_path):
    import docx

    document = docx.Document()
    document.add_heading("Doses", 0)
    for cell, text in zip(document.add_table(2, 2)._cells, ["A", "5", "B", "10"], strict=True):
        cell.text = text
    document.save(tmp_path / "a.docx")
    [record] = read_file(tmp_path / "a.docx")
    assert (record["title"], record["text"]) == ("Doses", "# Doses\n\n| A | 5 |\n\n| B | 10 |")


def test_a_pdfs_raised_digits_stay_raised(tmp_path):
    page = (
        "Stop below 50 × 10<super>9</super>/L or 2 min<super>-1</super>.<super>12</super> Then go."
    )
    assert texts(write_pdf(tmp_path / "a.pdf", page)) == [
        "Stop below 50 × 10^9/L or 2 min^-1. Then go."
    ]


def test_a_pdfs_headings_and_wrapped_lines(tmp_path):
    long = "We found no evidence, in " + "a very long and careful " * 9 + "trial, that it helps."
    [text, japanese] = texts(
        write_pdf(tmp_path / "a.pdf", f"# Results\n{long}\nSo stop.", NOTE * 9)
    )
    assert sentences(text) == ["Results", long, "So stop."]
    assert japanese == f"###### Results\n\n{NOTE * 9}"


def test_a_hyphen_at_the_end_of_a_pdfs_line(tmp_path):
    page = "A ran-<br/>domised, placebo-<br/>controlled trial of 5-<br/>10 mg."
    [text] = texts(write_pdf(tmp_path / "a.pdf", page))
    assert sentences(text) == ["A randomised, placebo-controlled trial of 5-10 mg."]


def test_half_a_sentence_on_a_pdfs_next_page_is_not_whole(tmp_path):
    pages = ["It is safe. We found no evidence that", "zelvatrin reduces stroke. It is cheap."]
    first, second = texts(write_pdf(tmp_path / "a.pdf", *pages))
    assert (sentences(first), sentences(second)) == (["It is safe."], ["It is cheap."])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "安全である。腎機能が低下している高齢の患者を除いて、通常の用量で",
            "毎日投与する。安価である。",
        ),
        ("It is safe. We found no evidence that", "Zelvatrin reduces stroke. It is cheap."),
        ("It is safe. Never give more than 2", "Tablets at once. It is cheap."),
    ],
    ids=["Japanese", "capital", "digit"],
)
def test_a_running_head_does_not_hide_a_page_break(tmp_path, first, second):
    pages = [f"# Handbook\n{text}\n# Page {n}" for n, text in enumerate([first, second], 1)]
    whole = [sentences(text) for text in texts(write_pdf(tmp_path / "a.pdf", *pages))]
    assert [len(page) for page in whole] == [3, 3]
    assert first.startswith(whole[0][1]) and second.endswith(whole[1][1])


@pytest.mark.slow
def test_a_pdf_that_is_partly_scanned_says_which_pages(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", "One.", None, "Three.", title="Handbook")
    gap, one, three = read_entries(path, "a.pdf", None)
    assert "on page 2." in gap.message
    assert (one.title, one.page, three.page) == ("Handbook", 1, 3)
    assert one.notices == ["some pages unread"]
    assert any("on page 2." in note for note in medmagi.check("One.", path).notes)


def test_a_number_in_a_higher_cell_or_on_a_turned_page_is_no_exponent(tmp_path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(tmp_path / "a.pdf"))
    canvas.drawString(50, 700, "Adults 10")
    canvas.drawString(200, 705, "25 mg")
    canvas.showPage()
    canvas.rotate(90)
    canvas.drawString(100, -100, "Give 1,250.5 mg.")
    canvas.save()
    assert [sentences(text) for text in texts(tmp_path / "a.pdf")] == [
        ["Adults 10 25 mg"],
        ["Give 1,250.5 mg."],
    ]


def test_a_pdf_with_a_password_is_refused_and_one_that_only_forbids_printing_is_read(tmp_path):
    from reportlab.lib.pdfencrypt import StandardEncryption

    with pytest.raises(InputError, match="password"):
        texts(write_pdf(tmp_path / "a.pdf", "One.", encrypt="secret"))
    open_to_all = StandardEncryption("", "owner", canPrint=0)
    assert texts(write_pdf(tmp_path / "b.pdf", "One.", encrypt=open_to_all)) == ["One."]


@given(
    st.lists(
        st.sampled_from(["Dose ", "e.g. ", "2.5", ". ", "\n", "\n\n# ", "減量", "。", "x" * 90])
    )
)
def test_passages_lose_nothing_and_stay_short(pieces):
    text = "".join(pieces * 8)
    parts = list(passages(text, 100))
    assert "".join("".join(parts).replace("…", "").split()) == "".join(text.split())
    assert max(map(len, parts)) <= 302
