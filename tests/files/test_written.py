"""What a written document states, apart from what it only prints."""

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from hypothesis import given
from hypothesis import strategies as st

from medmagi.files.documents.opening import read_entries
from medmagi.files.documents.prose.bibliography import without_reference_lists
from medmagi.files.documents.prose.dates import date_of
from medmagi.files.documents.prose.tickboxes import as_ticked
from medmagi.text.passages import passages, under_their_columns
from tests.support.documents import read_file, run, write_docx

FINDING, AFTER = "Orvane did not ease gout.", "Orvane was stored cold from 2019."
STYLES = [
    [
        "1. Abe K. Orvane eases gout. Gout J. 2011;4:12-19.",
        "2. Bell A. Diaries. Pain. 2014;7:101.",
        "3. Cho M. Ends. Trials. 2016;2(1):e33.",
    ],
    [
        "Abe, K. (2011). Orvane eases gout.\nGout Journal, 4, 12–19.",
        "Bell, A. (2014). Diaries. Pain, 7(2), 101–108.",
        "Cho, M. (2016). Ends. https://doi.org/10.1000/x1",
    ],
    [
        "1）阿部：オルバンは痛風に効く．痛風誌 2011；4：12-19",
        "2）別府：日誌．疼痛 2014；7：101-108",
        "3）長：指標．試験 2016；2：33-41",
    ],
]


@pytest.mark.parametrize("entries", STYLES)
@pytest.mark.parametrize("heading", ["## References", "5. LITERATURE CITED", "Papers we used", ""])
def test_a_reference_list_is_left_out_whatever_it_is_called(entries, heading):
    kept = without_reference_lists("\n\n".join([FINDING, heading, *entries, "Appendix", AFTER]))
    assert FINDING in kept and AFTER in kept
    assert not [entry for entry in entries if entry[:12] in kept]


@pytest.mark.parametrize(
    "text",
    [
        "References\n\nTwo are needed from each applicant.",
        "\n".join(f"On {day} May 2024 orvane was given at 08:30." for day in (1, 2, 3, 4)),
        "1. In 2019, give 5-10.\n2. In 2020, give 10-20.\n3. In 2021, give 20-40.",
    ],
)
def test_dated_notes_are_no_reference_list(text):
    assert without_reference_lists(text) == text


@pytest.mark.parametrize(
    ("form", "stated"),
    [
        ("☐ Give 20 mg.\n\n☒ Give 5 mg.", "Give 5 mg."),
        ("Allergy: ☐ Yes ☑ No", "Allergy: No"),
        ("| Route | ☒ Oral ☐ Infusion |", "| Route | Oral |"),
        ("Allergy: Yes ☐ No ☒", "Allergy: Yes ☐ No ☒"),
        ("☐ Check the name.\n\n☐ Mark the site.", "☐ Check the name.\n\n☐ Mark the site."),
    ],
)
def test_a_form_states_what_is_ticked(form, stated):
    assert as_ticked(form) == stated


@pytest.mark.parametrize(
    ("title", "name", "text", "date"),
    [
        ("Gout guideline 2021", "a.pdf", "Revised March 2021", "2021-03"),
        ("Gout", "gout_2018.pdf", "", "2018"),
        ("Gout", "a.pdf", "Issued 2020-06-01\nReview due June 2099", "2020-06"),
        ("痛風", "a.pdf", "２０２２年４月改訂", "2022-04"),
        ("Gout", "a.pdf", "Give 2000 mg", None),
    ],
)
def test_the_date_that_a_document_prints(title, name, text, date):
    assert date_of(title, name, text) == date


@pytest.mark.slow
@pytest.mark.parametrize("hidden_by", ["strike", "double_strike", "hidden"])
def test_a_style_that_a_style_is_based_on_can_withdraw_text(tmp_path, hidden_by):
    document = docx.Document()
    base = document.styles.add_style("Withdrawn", WD_STYLE_TYPE.PARAGRAPH)
    setattr(base.font, hidden_by, True)
    document.styles.add_style("Old", WD_STYLE_TYPE.PARAGRAPH).base_style = base
    paragraph = document.add_paragraph("Give 80 mg.", "Old")
    setattr(paragraph.add_run("Give 20 mg.").font, hidden_by, False)
    document.save(tmp_path / "a.docx")
    assert read_file(tmp_path / "a.docx")[0]["text"] == "Give 20 mg."


def test_an_older_word_forms_boxes(tmp_path):
    def option(state, text):
        return (
            f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox>{state}</w:checkBox>'
            "</w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>"
            f'<w:r><w:fldChar w:fldCharType="end"/></w:r>{run(text)}'
        )

    unticked = option('<w:default w:val="1"/><w:checked w:val="0"/>', " Give 80 mg.")
    path = write_docx(tmp_path / "a.docx", unticked, option("<w:checked/>", " Give 20 mg."))
    assert read_file(path)[0]["text"] == "Give 20 mg."


@given(st.integers(1, 200), st.sampled_from(["\n", "\n\n"]), st.booleans())
def test_every_passage_of_a_long_table_has_its_headings(count, joint, has_a_rule):
    rows = [f"| Drug {n} | {n} mg |" for n in range(count)]
    table = joint.join(["| Name | Dose |", *["|---|---|"] * has_a_rule, *rows])
    parts = list(under_their_columns(passages(table, 300)))
    assert all(part.startswith("| Name | Dose |") for part in parts)
    assert [line for part in parts for line in part.split("\n") if "Drug" in line] == rows


@pytest.mark.parametrize(
    ("form", "stated"),
    [
        ("She is pregnant. ☐ Yes ☒ No", "She is pregnant: No"),
        ("She smokes. Yes ☐ No ☒", "She smokes: Yes ☐ No ☒"),
        ("She has gout. ☐\nShe has asthma. ☒", "She has asthma."),
        ("She has gout. ☐", "She has gout: ☐"),
        ("| Give 5 mg. | ☐ |\n| Give 2.5 mg. | ☒ |", "| Give 2.5 mg. | ☒ |"),
        ("| Gout | ☐ | ☒ |", "| Gout | ☐ | ☒ |"),
    ],
)
def test_a_box_after_a_sentence_decides_whether_it_is_stated(form, stated):
    assert as_ticked(form) == stated


def test_the_date_of_a_review_that_is_overdue_is_not_the_editions():
    assert date_of("Sepsis", "a.pdf", "Issued March 2019. Review due March 2022.") == "2019-03"


def test_a_heading_over_two_columns_is_joined_to_each(tmp_path):
    (tmp_path / "a.html").write_text(
        "<table><tr><td rowspan=2>Drug<td colspan=2>Adults<tr><td>Loading<td>Daily"
        "<tr><td>Orvane<td>2 g<td>1 g<tr><td>Peltrix<td colspan=2>None</table>"
    )
    [page] = read_entries(tmp_path / "a.html", "a", None)
    assert page.text.split("\n\n") == [
        "| Drug | Adults Loading | Adults Daily |",
        "| Orvane | 2 g | 1 g |",
        "| Peltrix | None | None |",
    ]
