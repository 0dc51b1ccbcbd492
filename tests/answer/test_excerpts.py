"""With no model there is no answer and no tick, only the closest passages."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.answer.excerpts import by_words
from medmagi.evidence.prompting import LABEL_OPENING
from medmagi.report.exports import exported
from medmagi.results import Document
from medmagi.samples import LIBRARY, QUESTIONS
from medmagi.text.relevance import Coverage
from tests.support.answers import to_note
from tests.support.labels import openfda, rxnorm
from tests.support.sources import write_library


def everywhere(answer, cli):
    files = [exported("ask", answer, format) for format in ("md", "html")]
    return [cli("runs", "show", answer.run_id).out, to_note(answer), *files]


@pytest.mark.parametrize(
    ("question", "pmid"), list(zip(QUESTIONS, ["17606778", "21881325", "21880023"], strict=True))
)
def test_a_papers_conclusion_is_shown_and_nothing_is_claimed(question, pmid):
    answer = medmagi.ask(question, library=LIBRARY)
    [section], reference = answer.sections, answer.references[0]
    assert (reference.id, answer.summary, answer.writer, answer.failed) == (pmid, [], None, False)
    assert (1, "CONCLUSION") in [(s.passage_in, s.heading) for s in section.sentences]
    assert {(s.basis, s.support) for s in section.sentences} == {("quoted", "unchecked")}


@pytest.mark.parametrize("combined", [False, True])
def test_another_drugs_dose_stands_under_its_own_title_year_and_heading(tmp_path, cli, combined):
    text = "## Dosage\n### Renal impairment\nThe dose is 15 mg once daily."
    row = {"title": "Rivaroxaban", "year": 2021, "text": text}
    (tmp_path / "l.jsonl").write_text(json.dumps(row))
    question = "What is the dose of apixaban in renal impairment?"
    answer = medmagi.ask(question, library="l.jsonl", combined=combined)
    assert answer.summary == []
    for shown in everywhere(answer, cli):
        parts = ("there is no answer", "Rivaroxaban", "2021", "Dosage › Renal impairment", "15 mg")
        places = [shown.index(part) for part in parts]
        assert places == sorted(places) and "✓" not in shown


def test_an_adults_dose_gets_no_tick_when_a_childs_is_asked_for(shared, cli, serve_source):
    labels = json.loads((shared / "recorded/openfda/label_repackager.json").read_bytes())
    serve_source("rxnorm", rxnorm())
    serve_source("labels", openfda(*labels["results"]))
    question = "Lisinopril dose for a child of 28 kg with an eGFR of 25?"
    answer = medmagi.ask(question, sources="labels", retries=0)
    assert answer.summary == []
    assert {bool(s.heading) for s in answer.sections[0].sentences} == {True}
    assert not any("✓" in shown for shown in everywhere(answer, cli))


def test_a_registration_shows_its_facts_and_not_its_sponsors_hopes():
    text = "NCT00000001 registers a trial.\n\nZelvatrin is effective for migraine."
    plan = Document(id="d", found_in=["trials"], title="", text=text, design="trial registration")
    [(passage, _)] = by_words(plan, Coverage(["zelvatrin"]))
    assert passage.text == "NCT00000001 registers a trial."


def test_the_other_hits_are_related_best_first_with_their_headings(tmp_path):
    texts = [
        f"## Group {n}\nZelvatrin eased migraine. " + "It was dull. " * 3 * n for n in range(5)
    ]
    answer = medmagi.ask("zelvatrin migraine", library=write_library(tmp_path / "l.jsonl", *texts))
    assert [s.heading for s in answer.sections[0].sentences] == ["Group 0", "Group 1", "Group 2"]
    assert [each.heading for each in answer.related] == ["Group 3", "Group 4"]


def test_the_demo_ends_with_the_command_for_a_written_answer(cli):
    last = shlex.split(cli("demo").out.splitlines()[-1])
    assert last[1:] == ["ask", QUESTIONS[0], "--library", str(LIBRARY), "-m", "ollama:qwen3"]


PIECES = [
    "# A\n",
    "## B\n",
    "Give 5 mg. ",
    "\n",
    "| a | 1 |\n",
    "- x\n",
    "[…]\n",
    "用量。",
    "y " * 400,
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_passage_holds_only_its_documents_words(text):
    document = Document(id="d", found_in=[], title="", text=text)
    for passage, _ in by_words(document, Coverage(["dose"])):
        source = text[passage.start : passage.end]
        assert all(word in source for word in passage.text.replace("…", " ").split())


def test_the_line_that_opens_a_labels_excerpt_is_no_passage():
    text = f"{LABEL_OPENING}\n\n# Zelvatrin\n\n## Dosage\n\nTake 5 mg daily."
    label = Document(id="1", found_in=["labels"], title="Zelvatrin", text=text)
    assert [each.text for each, _ in by_words(label, Coverage(["dose"]))] == ["Take 5 mg daily."]
