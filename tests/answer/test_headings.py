"""A heading can say whom a sentence is for, or that it is wrong."""

import pytest

import medmagi
from medmagi import report
from medmagi.evidence.splitting import headed_passages

ADULTS, CHILDREN = "The zelvatrin dose is 1 g every 6 hours.", "Give 15 mg/kg every 6 hours."
FILLER = "Record the weight on the chart before the round. " * 130


def quoted(tmp_path, question, text, name="note.md"):
    (tmp_path / name).write_text(text, "utf-8")
    answer = medmagi.ask(question, library=tmp_path / name)
    return answer, [(s.text, s.heading, s.support) for s in answer.sections[0].sentences]


@pytest.mark.parametrize("padding", ["", FILLER])
@pytest.mark.parametrize("order", [1, -1])
def test_the_section_that_was_asked_about_is_quoted_first_under_its_heading(
    tmp_path, order, padding
):
    parts = [f"## Adults\n{ADULTS}", f"## Children\n{padding}\n\n### By mouth\n{CHILDREN}"]
    text = "\n\n".join(["# Zelvatrin", *parts[::order]])
    answer, found = quoted(tmp_path, "What is the zelvatrin dose for children?", text)
    assert found[0] == (CHILDREN, "Children › By mouth", "supported")
    assert all(heading == "Adults" for sentence, heading, _ in found if sentence == ADULTS)
    assert any("“Children › By mouth”" in line.text for line in report.outline("ask", answer))


def test_the_same_in_a_japanese_page(tmp_path):
    page = "<h1>ゼルバトリン</h1><h2>成人</h2><p>ゼルバトリンの用量は1回1000 mgである。</p>"
    page += "<h2>小児</h2><p>1回15 mg/kgを投与する。</p>"
    _, found = quoted(tmp_path, "小児のゼルバトリンの用量は？", page, "page.html")
    assert [heading for _, heading, _ in found] == ["小児", "成人"]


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
def test_what_a_source_lists_as_wrong_is_neither_quoted_nor_supported(tmp_path, heading):
    wrong, right = "Zelvatrin is taken daily for arthritis.", "It is taken once a week."
    text = f"# Zelvatrin\n## {heading}\n### Timing\n{wrong}\n## In practice\n{right}"
    answer, found = quoted(tmp_path, "How often is zelvatrin taken for arthritis?", text)
    assert ([sentence for sentence, _, _ in found], answer.sections[0].notes) == ([right], [])
    [sentence] = medmagi.check(wrong, text).sentences
    assert sentence.support == "unchecked" and heading in sentence.reason


def test_a_passage_repeats_only_the_headings_that_are_still_open():
    first, second = "One two three. " * 20, "Four five six. " * 40
    text = f"# Drug\n\n## Adults\n\n{first}\n\n## Children\n\n{second}"
    for passage in headed_passages(text, 320):
        assert passage.startswith("# Drug\n") and passage.count("# Drug") == 1
        assert ("Adults" in passage, "Children" in passage) == ("One" in passage, "Four" in passage)


@pytest.mark.parametrize(("amount", "status"), [("50 µg", "ok"), ("50 mg/dL", "empty")])
def test_an_amount_answers_for_the_word_dose(tmp_path, amount, status):
    answer, _ = quoted(tmp_path, "What is the dose of zelvatrin?", f"Aim for zelvatrin {amount}.")
    assert answer.sections[0].status == status
