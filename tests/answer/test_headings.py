"""A heading can say whom a sentence is for, or that it is wrong."""

import pytest

import medmagi
from medmagi import report
from medmagi.text.headings import under_their_headings
from medmagi.text.passages import passages
from tests.support.documents import write_pdf

ADULTS, CHILDREN = "The zelvatrin dose is 1 g every 6 hours.", "Give 15 mg/kg every 6 hours."
FILLER = "Record the weight on the chart before the round. " * 130


def quoted(tmp_path, question, text, name="note.md"):
    (tmp_path / name).write_text(text, "utf-8")
    answer = medmagi.ask(question, library=tmp_path / name)
    return answer, [(s.text, s.heading) for s in answer.sections[0].sentences]


@pytest.mark.parametrize("padding", ["", FILLER])
@pytest.mark.parametrize("order", [1, -1])
def test_the_section_that_was_asked_about_is_quoted_first_under_its_heading(
    tmp_path, order, padding
):
    parts = [f"## Adults\n{ADULTS}", f"## Children\n{padding}\n\n### By mouth\n{CHILDREN}"]
    text = "\n\n".join(["# Zelvatrin", *parts[::order]])
    answer, found = quoted(tmp_path, "What is the zelvatrin dose for children?", text)
    assert found[0] == (CHILDREN, "Children › By mouth")
    assert all(heading == "Adults" for sentence, heading in found if sentence == ADULTS)
    assert any(line.label == "Children › By mouth" for line in report.outline("ask", answer))


def test_the_same_in_a_japanese_page(tmp_path):
    page = "<h1>ゼルバトリン</h1><h2>成人</h2><p>ゼルバトリンの用量は1回1000 mgである。</p>"
    page += "<h2>小児</h2><p>1回15 mg/kgを投与する。</p>"
    _, found = quoted(tmp_path, "小児のゼルバトリンの用量は？", page, "page.html")
    assert [heading for _, heading in found] == ["小児", "成人"]


@pytest.mark.parametrize(
    ("source", "heading"),
    [
        (f"# Zelvatrin\n{ADULTS}", None),
        (f"# A trial\n## Results and discussion\n{ADULTS}", None),
        (f"BACKGROUND: Little is known.\nRESULTS: {ADULTS}", None),
        (f"# A trial\n## Results in adults\n{ADULTS}", "Results in adults"),
        (f"# Adults\n{ADULTS}\n# Children\n{CHILDREN}", "Adults"),
        (f"CHILDREN: {CHILDREN}\nOLDER ADULTS: Go slowly. {ADULTS}", "OLDER ADULTS"),
        (f"# Note\n## Children\n{CHILDREN}\n\n[…]\n\n{ADULTS}", None),
    ],
)
def test_only_a_heading_that_tells_something_is_given(source, heading):
    [sentence] = medmagi.check(ADULTS, source).sentences
    assert (sentence.support, sentence.heading) == ("supported", heading)


@pytest.mark.parametrize("heading", ["Common errors", "Old advice (superseded)", "よくある誤り"])
def test_what_a_source_lists_as_wrong_stands_under_that_heading_and_is_not_supported(
    tmp_path, heading
):
    wrong, right = "Zelvatrin is taken daily for arthritis.", "It is taken once a week."
    text = f"# Zelvatrin\n## {heading}\n### Timing\n{wrong}\n## In practice\n{right}"
    _, found = quoted(tmp_path, "How often is zelvatrin taken for arthritis?", text)
    assert found == [(wrong, f"{heading} › Timing"), (right, "In practice")]
    [sentence] = medmagi.check(wrong, text).sentences
    assert sentence.support == "unchecked" and heading in sentence.reason


def test_a_passage_repeats_only_the_headings_that_are_still_open():
    first, second = "One two three. " * 20, "Four five six. " * 40
    text = f"# Drug\n\n## Adults\n\n{first}\n\n## Children\n\n{second}"
    for passage in under_their_headings(passages(text, 320)):
        assert passage.startswith("# Drug\n") and passage.count("# Drug") == 1
        assert ("Adults" in passage, "Children" in passage) == ("One" in passage, "Four" in passage)


def test_an_amount_answers_for_the_word_dose(tmp_path):
    text = "# Note\n## Levels\nAim for zelvatrin 50 mg/dL.\n## Use\nAim for zelvatrin 50 µg."
    _, found = quoted(tmp_path, "What is the dose of zelvatrin?", text)
    assert [heading for _, heading in found] == ["Use", "Levels"]


TITLE = "Zelvatrin prescribing guideline"
GUIDELINE = f"""{TITLE}

Dosage
Adults

{ADULTS}

Children
{{}}
{CHILDREN}

Contraindications

- Pregnancy
- Severe hepatic impairment
- Use with warfarin
"""


@pytest.mark.parametrize("padding", ["", FILLER])
def test_headings_that_plain_text_does_not_mark(tmp_path, padding):
    text = GUIDELINE.format(padding)
    _, found = quoted(tmp_path, "What is the zelvatrin dose for children?", text, "note.txt")
    assert found[0][0].endswith(CHILDREN) and found[0][1] == f"{TITLE} › Children"
    [sentence] = medmagi.check(ADULTS, tmp_path / "note.txt").sentences
    assert sentence.heading == "Dosage › Adults"


@pytest.mark.parametrize("heading", ["**Children**\n", "Children\n--------"])
def test_markdowns_other_headings(tmp_path, heading):
    text = f"# Zelvatrin\n\n## Adults\n\n{ADULTS}\n\n{heading}\n{CHILDREN}"
    _, found = quoted(tmp_path, "What is the zelvatrin dose for children?", text)
    assert found[0][0] == CHILDREN and found[0][1].endswith("Children")


@pytest.mark.parametrize(
    "start", ["Do not give", "Adults should rarely be given", "There is little use for"]
)
def test_a_wrapped_line_is_no_heading(tmp_path, start):
    (tmp_path / "note.txt").write_text(f"It is new.\n{start}\nZelvatrin after meals.")
    [sentence] = medmagi.check("Zelvatrin after meals.", tmp_path / "note.txt").sentences
    assert (sentence.support, sentence.passage) == ("unchecked", None)


@pytest.mark.parametrize("heading", ["# Children", "Children", "# Children and adolescents"])
def test_a_section_runs_on_over_a_pdfs_page_break(tmp_path, heading):
    pages = [f"# Zelvatrin prescribing guideline\n# Adults\n{ADULTS}\n{heading}", CHILDREN]
    write_pdf(tmp_path / "a.pdf", *pages)
    answer = medmagi.ask("What is the zelvatrin dose for children?", library=tmp_path / "a.pdf")
    best = answer.sections[0].sentences[0]
    assert (best.text, best.heading) == (CHILDREN, f"{TITLE} › {heading.removeprefix('# ')}")
    assert answer.references[best.citations[0] - 1].page_at(best.start) == 2


@pytest.mark.parametrize(
    "start", ["Do not give", "There is little use for", "It is wrong\nTo give"]
)
def test_half_a_sentence_at_the_foot_of_a_page_is_no_heading(tmp_path, start):
    write_pdf(tmp_path / "a.pdf", f"{ADULTS}\n{start}", "Zelvatrin after meals.")
    [sentence] = medmagi.check("Zelvatrin after meals.", tmp_path / "a.pdf").sentences
    assert (sentence.support, sentence.passage) == ("unchecked", None)


def test_a_list_is_quoted_whole_under_its_heading(tmp_path):
    text = GUIDELINE.format("")
    _, found = quoted(tmp_path, "What are the contraindications to zelvatrin?", text, "note.txt")
    items = ("Pregnancy", "Severe hepatic impairment", "Use with warfarin")
    assert found[0] == ("\n".join(items), f"{TITLE} › Contraindications")


def test_a_table_is_quoted_by_rows_under_its_columns(tmp_path):
    rows = [
        "| Adults | The dose is 2 g daily. |",
        "| Children | Weigh them. The dose is 1 g daily. |",
    ]
    text = "\n".join(["# Zelvatrin", "| Group | Advice |", "|---|---|", *rows])
    _, found = quoted(tmp_path, "What is the zelvatrin dose for children?", text)
    assert found == [("\n".join(rows), "Group | Advice")]
    assert medmagi.check("The dose is 1 g daily.", text).support == "unchecked"
    assert medmagi.check("The dose is 3 g daily.", text).support == "unsupported"


def test_a_true_prohibition_can_be_certified_and_shows_its_heading(serve_model):
    source = "# Zelvatrin\n## Adults\nDo not:\n- Give zelvatrin with warfarin."
    approval = {"verdict": "supported", "reason": "So.", "quote": "Give zelvatrin with warfarin."}
    models = serve_model(lambda _: {"claim_1": approval}).models("a", "b")
    checked = medmagi.check("Do not give zelvatrin with warfarin.", source, models=models)
    assert (checked.support, checked.sentences[0].heading) == ("supported", "Adults › Do not:")


def test_a_guidelines_numbers_dates_and_links_are_no_part_of_the_sentence(tmp_path):
    text = "1.2.1 Give [15 mg/kg](dose.md) every 6 hours. [2019]\n1.2.2 Review it.[^1]"
    (tmp_path / "note.md").write_text(text)
    assert medmagi.check(f"{CHILDREN} Review it.", tmp_path / "note.md").support == "supported"


@pytest.mark.parametrize(("age", "support"), [(12, "unchecked"), (16, "unsupported")])
def test_a_heading_lends_its_figure(age, support):
    source = f"# Zelvatrin\n## Children under 12\n{CHILDREN}"
    claim = f"Children under {age} take 15 mg/kg at a time."
    assert medmagi.check(claim, source).support == support
