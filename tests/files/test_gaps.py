"""What a reader does not read leaves a mark, and the ordinary cases are read."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import medmagi
from medmagi.files.documents.labels.spl import read_table
from medmagi.text.headings import Outline
from tests.support.documents import read_file, run, write_docx

PICTURE = '<a:blip xmlns:a="urn:a" r:embed="x" xmlns:r="urn:relationships"/>'
MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'


def text_of(path):
    check = medmagi.check("Orvane is a drug.", path)
    return check.references[0].text.removeprefix("## Full text\n\n")


def article(folder, body):
    front = "<front><article-meta><article-title>A</article-title></article-meta></front>"
    (folder / "a.nxml").write_text(f"<article>{front}<body>{body}</body></article>", "utf-8")
    return folder / "a.nxml"


def field(code, data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f"<w:r><w:instrText>{code}</w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def drop_down(choice):
    entries = '<w:listEntry w:val="may"/><w:listEntry w:val="must not"/>'
    return field("FORMDROPDOWN", f"<w:ddList>{choice}{entries}</w:ddList>")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("markup", "read"),
    [
        (drop_down('<w:result w:val="1"/>'), "must not"),
        (drop_down(""), "may"),
        (field("SYMBOL 163"), "[unread: field]"),
        (field('XE "orvane"') + run("may"), "may"),
        ('<w:fldSimple w:instr="EQ \\f(1,2)"/>', "[unread: field]"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>', "≤"),
        ('<w:r><w:sym w:font="Private" w:char="F041"/></w:r>', "\ufffd"),
        (f"<w:r><w:drawing>{PICTURE}</w:drawing></w:r>", "[unread: picture]"),
        (f"<w:r><w:object>{PICTURE}</w:object></w:r>", "[unread: embedded object]"),
        ("<w:r><w:object/></w:r>", "[unread: embedded object]"),
        (f"<w:novelty>{run('not')}</w:novelty>", "[unread: novelty]"),
        (
            f"<m:oMath {MATH}><m:bar><m:e><m:r><m:t>x</m:t></m:r></m:e></m:bar></m:oMath>",
            "[unread: formula]",
        ),
        (f"<w:del><w:novelty/></w:del><w:proofErr/>{run('may')}", "may"),
    ],
)
def test_word(tmp_path, markup, read):
    path = write_docx(tmp_path / "a.docx", run("Orvane ") + markup + run(" be given."))
    assert text_of(path) == f"Orvane {read} be given."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "label", "labels"),
    [
        ("decimal", "Week %1:", ["Week 3: ", "Week 4: "]),
        ("upperRoman", "Stage %1", ["Stage III ", "Stage IV "]),
        ("decimalFullWidth", "第%1週", ["第3週 ", "第4週 "]),
        ("decimal", "%1.", ["", ""]),
    ],
)
def test_a_word_lists_labels_are_kept_where_they_have_words(tmp_path, form, label, labels):
    document = docx.Document()
    level = f'<w:start w:val="3"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{label}"/>'
    kind = f'w:abstractNumId="77"><w:lvl w:ilvl="0">{level}</w:lvl></w:abstractNum>'
    lists = document.part.numbering_part.element
    lists.insert(0, parse_xml(f"<w:abstractNum {nsdecls('w')} {kind}"))
    number = lists.add_num(77).numId
    for dose in (10, 20):
        listed = document.add_paragraph(f"Take {dose} mg.")._p.get_or_add_pPr().get_or_add_numPr()
        listed.get_or_add_ilvl().val, listed.get_or_add_numId().val = 0, number
    document.save(tmp_path / "a.docx")
    assert text_of(tmp_path / "a.docx") == "- {}Take 10 mg.\n\n- {}Take 20 mg.".format(*labels)


@pytest.mark.parametrize(
    ("markup", "read"),
    [
        (r"<tex-math>$\le$</tex-math>", "≤"),
        (
            r"<tex-math>\usepackage{x}\begin{document}$$10^{9}\upmu$$\end{document}</tex-math>",
            "10^9µ",
        ),
        (r"<tex-math>$1\frac{1}{2}%$</tex-math>", "1 1/2%"),
        (r"<tex-math>$\novelty 5$</tex-math>", "[unread: formula]"),
        (r"<alternatives><graphic/><tex-math>$\ge$</tex-math></alternatives>", "≥"),
        ("<math><mroot><mn>8</mn><mn>3</mn></mroot></math>", "[unread: formula]"),
        ("<supplementary-material>under</supplementary-material>", "[unread: inset]"),
        ("<inline-graphic/>", "[unread: picture]"),
        ('<private-char name="le"/>', "[unread: private-char]"),
        ("<novelty>under</novelty><bold/>", "under"),
    ],
)
def test_jats(tmp_path, markup, read):
    assert text_of(article(tmp_path, f"<p>Stop at {markup} 30.</p>")) == f"Stop at {read} 30."


def test_a_jats_array_is_a_table(tmp_path):
    rows = "<tr><td>Adults</td><td>5</td></tr><tr><td>Children</td><td>2</td></tr>"
    text = text_of(article(tmp_path, f"<array><tbody>{rows}</tbody></array>"))
    assert text.split("\n\n") == ["| Adults | 5 |", "| Children | 2 |"]


def test_a_jats_items_label_stays_with_it_and_a_pictured_table_is_named(tmp_path):
    item = "<list><list-item><label>Week 1:</label><p>Take 10 mg.</p></list-item></list>"
    check = medmagi.check(
        "Take it.", article(tmp_path, f"{item}<table-wrap><graphic/></table-wrap>")
    )
    _, *blocks = check.references[0].text.split("\n\n")
    assert blocks == ["- Week 1: Take 10 mg.", "[unread: picture of a table]"]
    assert "[unread: picture of a table]" in check.notes[0]


@pytest.mark.parametrize(
    ("markup", "read"),
    [
        ("<select><option>may<option selected>must not</select>", "must not"),
        ('<input value="must not"><input type=hidden value=x>', "must not"),
        ('<img src="not.gif">', "[unread: picture]"),
        ('<svg aria-hidden="true"></svg><span class="icon"></span>may', "may"),
        ('<x-choice value="no"></x-choice>', "[unread: x-choice]"),
        ("<x-not></x-not>", "[unread: x-not]"),
        ('<embed src="not.svg">', "[unread: embed]"),
        ('<i class="at-most"></i> 2 may', "[unread: i] 2 may"),
        (r'<script type="math/tex">\ne</script>', "≠"),
        ("must <button><span>not</span></button>", "must not"),
        ('must <input type="button" value="not">', "must not"),
        ('<input type="image" src="not.gif">', "[unread: button]"),
        ("<noscript>must not</noscript>", "[unread: inset]"),
        ("<script>document.write(verb)</script>", "[unread: inset]"),
        ("<script>count()</script>may", "may"),
        ('<img aria-hidden="true" src="le.gif"> 2 may', "[unread: picture] 2 may"),
    ],
)
def test_html(tmp_path, markup, read):
    (tmp_path / "a.html").write_text(f"<p>Orvane {markup} be given.</p>", "utf-8")
    assert text_of(tmp_path / "a.html") == f"Orvane {read} be given."


def test_a_button_is_read_as_a_heading_or_a_cell_and_not_between_sentences(tmp_path):
    page = "<button>Menu</button><h2><button>Children</button></h2><nav>Home</nav>"
    page += "<p>Give 5 mg. <button>Copy</button></p><table><tr><th>Drug<th><button>Dose</button>"
    (tmp_path / "a.html").write_text(page, "utf-8")
    assert text_of(tmp_path / "a.html") == "## Children\n\nGive 5 mg.\n\n| Drug | Dose |"


def test_a_labels_picture_is_marked_and_its_note_reaches_each_dose():
    _, rows = read_table(
        '<table><tr><td>5 mg<footnote ID="a">Adults only</footnote></td><td>Oral</td></tr>'
        '<tr><td>9 mg<footnoteRef IDREF="a"/></td><td><renderMultiMedia/></td></tr></table>'
    )
    assert rows.split("\n")[-1] == "| 9 mg (Adults only) | [unread: picture] |"


def test_a_sentence_with_a_gap_is_never_supported(tmp_path, serve_model):
    gapped, whole = "Orvane can [unread: picture] be given to children.", "It is kept dry."
    path = tmp_path / "a.html"
    path.write_text(f"<p>Orvane can <img src=a> be given to children. {whole}</p>", "utf-8")
    marks = [each.support for each in medmagi.check(f"{gapped} {whole}", path).sentences]
    assert marks[0] == "unchecked" and medmagi.check(whole, path).support == "supported"
    vote = {"quote": gapped, "reason": "So it says.", "verdict": "supported"}
    models = serve_model(lambda request: dict.fromkeys(request.fields, vote)).models("a")
    [sentence] = medmagi.check("Children may have orvane.", path, models=models).sentences
    assert sentence.support == "unchecked" and "could not be read" in sentence.reason


def test_the_reported_documents(shared):
    folder = shared / "cases/reports"
    assert text_of(folder / "drop-down.docx").split("\n\n") == [
        "Velotrex must not be given in pregnancy.",
        "The starting dose of velotrex is 20 mg daily.",
    ]
    assert "- Week 1: Take velotrex 10 mg daily." in text_of(folder / "worded-numbers.docx")
    claim = "Velotrex was stopped when clearance was 30 mL/min."
    check = medmagi.check(claim, folder / "tex-formula.nxml")
    assert "was ≤ 30 mL/min" in check.references[0].text and check.support == "unchecked"


@pytest.mark.parametrize(
    ("between", "headings"),
    [
        ("Children", ["Children"]),
        ("Children aged 2 to 11 years (under 40 kg):", []),
        ("eGFR below 30, or on dialysis", []),
        ("In children the liver is slower.", []),
        ("It is then lowered as follows:", ["Adults"]),
        ("Adults may need more.", ["Adults"]),
    ],
)
@pytest.mark.parametrize("mark", ["", "## "])
def test_a_guessed_heading_ends_where_the_next_may_begin(tmp_path, mark, between, headings):
    if mark and not headings:
        headings = ["Adults"]  # Its writer marked it, and marked no other.
    note = f"Orvane is new.\n\n{mark}Adults\nGive 40 mg daily.\n\n{between}\nGive 10 mg daily."
    (tmp_path / "a.txt").write_text(note, "utf-8")
    text = read_file(tmp_path / "a.txt")[0]["text"]
    over = [[h.text for h in Outline(text).over(text.index(dose))] for dose in ("40 mg d", "10 mg")]
    assert over == [["Adults"], headings]
