"""What an answer shows first, what it folds away, and that each medium draws the same outline."""

import re
from html import unescape

import pytest
from rich.cells import cell_len

from medmagi.cli.terminal import draw
from medmagi.report import outline
from medmagi.report.exports import exported
from medmagi.report.lines import without_folds
from medmagi.results import Ballot, Decision, Dissent, Plan, Section, Sentence
from medmagi.store import Store
from tests.support.answers import (
    ABSTRACT,
    ANSWER,
    FEWER,
    ROW,
    SUMMARY,
    TRIAL,
    YEAR,
    changed,
    checked,
    printed,
    to_note,
)

GROUNDS = (FEWER, "Certified by", "812 adults", "Searched for", "Garlic")


def voted(*answers):
    ballots = [
        Ballot(seat=seat, model=seat, answer=answer, reason=f"Reason of {seat}.")
        for seat, answer in zip("abc", answers, strict=True)
    ]
    minority = [
        Dissent(seat=b.seat, answer="no", reason=b.reason) for b in ballots if b.answer == "no"
    ]
    counts = {answer: answers.count(answer) for answer in answers}
    how = {"outcome": "majority", "distinct_models": 3, "counts": counts, "minority": minority}
    return Decision(answer="yes", rounds=[ballots], **how)


def test_it_opens_with_one_paragraph_its_status_and_what_was_assumed():
    plan = ANSWER.plan.model_copy(update={"since": 2020})
    assert printed(changed(plan=plan)).splitlines()[1:6] == [
        f"  {SUMMARY[0].text} [1]✓ {SUMMARY[1].text} [2]✓ {SUMMARY[2].text} △",
        "  Certainty: moderate for the bottom line; very low to moderate by outcome",
        "  Assumed: Adults with episodic migraine.",
        "  Searched only from 2020 on.",
        "",
    ]


def test_a_handout_has_a_paragraph_for_each_sentence():
    handout = changed(plan=Plan(standalone="?", form="a handout", reuses=True))
    assert [line.text for line in outline("ask", handout)[1:4]] == [each.text for each in SUMMARY]


def test_another_form_of_an_earlier_answer_folds_its_outcomes():
    again = changed(plan=Plan(standalone="?", form="a handout", reuses=True))
    assert "RR 0.62" not in printed(again) and "114 fewer" in exported("ask", again, "md")


def test_a_passage_loses_the_line_breaks_of_its_page_and_keeps_those_of_its_list():
    text = "It was not feasible\nto mask them.\n\n- Adults: 5 mg\n- Children: 2 mg"
    said = Sentence(text="So.", citations=[1], passage=text, passage_in=1, start=0, end=len(text))
    source = TRIAL.model_copy(update={"text": text})
    answer = changed(summary=[said], outcomes=[], studies=[], references=[source], sections=[])
    quoted = [line.text for line in outline("ask", answer) if line.kind == "quote"]
    assert quoted == ["“It was not feasible to mask them.", "- Adults: 5 mg", "- Children: 2 mg”"]


def test_the_grounds_are_folded_away_and_in_every_export():
    assert [each for each in GROUNDS if each in printed(ANSWER) + to_note(ANSWER)] == []
    for format in ("md", "html"):
        text = exported("ask", ANSWER, format)
        assert [each for each in GROUNDS if each not in text] == []
        assert "ward was quiet" not in text
    assert "<details class" in text and not re.search(r'<details class="[^"]*">', text)


@pytest.mark.slow
def test_the_terminal_gives_the_grounds_only_with_details(cli, home):
    Store(home).begin("run", "ask", ANSWER.question)
    Store(home).finish("run", changed(run_id="run").model_dump_json())
    alone = cli("runs", "show", "run").out
    assert "Garlic" not in alone and "medmagi runs show run --details" in alone
    assert "--details" in cli("ask", "--help").out
    for command in (["show", "run", "--details"], ["export", "run"]):
        assert [each for each in GROUNDS if each not in cli("runs", *command).out] == []


def test_dissent_doubts_and_withheld_sentences_are_never_folded():
    objected = {
        "doubts": ["It says 5."],
        "minority": [Dissent(seat="c", answer="no", reason="Odd.")],
    }
    summary = [SUMMARY[0].model_copy(update=objected), *SUMMARY[1:]]
    wrong = Sentence(text="Take 50 mg.", support="contradicted", reason="It is 5 mg.")
    answer = changed(summary=summary, withheld=[wrong], decision=voted("yes", "yes", "no"))
    shown = printed(answer)
    parts = ["Outcomes", "Reason of c.", "It says 5.", "Odd.", "Take 50 mg.", "References"]
    assert sorted(parts, key=shown.index) == parts
    assert "Reason of a." not in shown and "Reason of a." in exported("ask", answer, "md")
    note = to_note(answer)
    assert "It says 5." in note and "Sentences withheld" in note and "50 mg" not in note


def test_a_source_has_a_section_only_for_sentences_of_its_own():
    assert "\nPubMed\n" not in printed(ANSWER) and printed(ANSWER).count(SUMMARY[1].text) == 1
    own = ANSWER.sections[1].model_copy(update={"sentences": [Sentence(text="Of its own.")]})
    assert "\nPubMed\n  ? Of its own." in printed(changed(sections=[own]))


def test_a_note_that_every_source_carries_is_given_once():
    sections = [each.model_copy(update={"notes": ["It was cut."]}) for each in ANSWER.sections]
    assert printed(changed(sections=sections)).count("It was cut.") == 1


def test_with_no_answer_the_hits_and_queries_are_the_result():
    section = Section(source="pubmed", status="empty", query="zelvatrin")
    bare = {"summary": [], "outcomes": [], "studies": [], "references": [], "certainty": None}
    shown = printed(changed(**bare, sections=[section]))
    assert "Nothing that was found answers" in shown
    assert "Garlic" in shown and "Searched for: zelvatrin" in shown


def test_a_reference_says_how_much_was_read_and_which_pages_are_cited():
    shown = printed(changed(summary=[checked("Acme paid.", TRIAL.text[:10]), *SUMMARY]))
    assert "episodic.pdf · read whole · pages 1, 3\n" in shown
    assert "Sato K et al. · J Made Up · PubMed · PMID 7 · abstract only\n" in shown


def test_a_paper_is_not_said_to_be_read_whole_when_no_reader_had_it():
    long = TRIAL.model_copy(update={"text": TRIAL.text + "The ward was quiet. " * 2000})
    assert "episodic.pdf · read in part" in printed(changed(references=[long], studies=[]))
    retracted = TRIAL.model_copy(update={"retracted": True})
    assert "read whole" not in printed(changed(references=[retracted], studies=[]))


@pytest.mark.parametrize(
    ("ages", "is_old"), [((14, 9), True), ((14, 5), False), ((14, None), False)]
)
def test_an_old_answer_is_called_old(ages, is_old):
    dated = zip((TRIAL, ABSTRACT), ages, strict=True)
    references = [each.model_copy(update={"year": age and YEAR - age}) for each, age in dated]
    warning = f"The newest source cited is from {YEAR - 9}."
    shown = printed(changed(references=references))
    assert (warning in shown, "newest" in shown) == (is_old, is_old)


def test_a_failed_source_and_a_drug_with_no_label_are_warned_of():
    labels = Section(source="labels", status="ok", not_found=["lithium", "ibuprofen"])
    web = Section(source="web", status="error", error="It timed out.")
    opening, rest = printed(changed(sections=[labels, web])).split("Outcomes")
    assert "! Incomplete: Web failed." in opening and "It timed out." in rest
    assert "! No label was found for: lithium, ibuprofen." in opening


@pytest.mark.parametrize("heading", ["Dosage › Who | Dose", None])
def test_a_quoted_row_keeps_its_columns_and_heading_in_every_medium(heading):
    answer = changed(summary=[checked(ROW, ROW, heading=heading)], outcomes=[])
    for text in (to_note(answer), exported("ask", answer, "md"), exported("ask", answer, "html")):
        assert "Who: Adults; Dose: 5 mg daily" in text and "| Adults" not in text
        assert ("under “Dosage”" in unescape(text)) == bool(heading)


@pytest.mark.parametrize(
    ("heading", "shown"),
    [
        ("Who | Dose", "Who: Adults; Dose: 5 mg daily"),
        ("Who | Form | Route | Dose", "Adults · 5 mg daily (Who · Form · Route · Dose)"),
        (None, "Adults · 5 mg daily"),
    ],
)
def test_a_cell_is_named_only_where_its_column_is_sure(heading, shown):
    alone = Sentence(text=ROW, heading=heading)
    assert outline("ask", changed(summary=[alone], studies=[]))[1].text == shown


def test_laid_out_text_keeps_its_spaces_in_every_medium():
    layout = "│ Drug        Dose     Dose\n│ Zelvatrin            20 mg"
    passage = Sentence(text=layout, citations=[1], basis="quoted")
    section = Section(source="library", status="ok", sentences=[passage])
    answer = changed(summary=[], outcomes=[], sections=[section])
    for text in (to_note(answer), exported("ask", answer, "md"), exported("ask", answer, "html")):
        assert all(line in text for line in layout.split("\n"))


@pytest.mark.parametrize("language", ["en", "ja"])
def test_it_fits_a_terminal_of_80_columns(language, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("COLUMNS", "80")
    draw(without_folds(outline("ask", changed(language=language))))
    lines = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out).splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert any("■" in line and "0.79" in line for line in lines)
    assert not any(re.match(r" *(\[\d])*[✓△]", line) for line in lines[:8])


def test_a_whole_paper_is_no_abstract_in_ris():
    paper = TRIAL.model_copy(update={"text": "The ward was quiet. " * 400})
    ris = exported("ask", changed(references=[paper, ABSTRACT]), "ris")
    assert "ward was quiet" not in ris and ABSTRACT.text in ris
