"""Code vetoes, rules doubt, seats judge; and a mark says which of them it rests on."""

import asyncio

import pytest

import medmagi
from benchmarks.claims import outcomes
from benchmarks.questions import rows_of
from medmagi import report
from medmagi.text.citations import cited_sentences
from tests.support.roles import asked, judging, playing
from tests.support.sources import write_library

RESULT = "Relapse occurred in 46% on placebo and 21% on zelvatrin."
SOURCE = f"Children took zelvatrin 15 mg/kg daily. {RESULT}"
YES, NO = judging("supported", RESULT), judging("unsupported", reason="It is not there.")
FLAGGED = ("unsupported", "contradicted")


@pytest.fixture
def check(serve_model):
    def run(claim, *seats, against=SOURCE, **options):
        run.server = serve_model(lambda request: seats[int(request.model)](request))
        models = run.server.models(*map(str, range(len(seats))))
        run.result = medmagi.check(claim, against, models=models, **options)
        run.shown = [
            f"{line.label} {line.text}".strip() for line in report.outline("check", run.result)
        ]
        return run.result.sentences[0]

    return run


def test_a_verbatim_sentence_goes_to_the_seats_with_its_heading_and_neighbours(check):
    filler = "The ward was quiet that day. " * 2000
    source = f"# Notes\n\n{filler}\n\n## In mice\n\n{filler[:9000]}Before. {RESULT} After. {filler}"
    sentence = check(RESULT, NO, against=source, question="Does it work in people?")
    assert (sentence.support, sentence.basis) == ("unsupported", "panel")
    [request] = check.server.requests
    first = request.prompt.split("</source>")[0]
    assert "In mice" in first and f"Before. {RESULT} After." in first
    assert "Does it work in people?" in request.prompt


def test_each_basis_looks_different(check):
    retold = "Fewer relapsed on the drug."
    found = {}
    for name, claim, seats, options in (
        ("quoted", RESULT, (), {}),
        ("panel", retold, (YES, YES), {"written_by": "0"}),
        ("own model", retold, (YES,), {"written_by": "0"}),
        (None, retold, (), {}),
    ):
        sentence = check(claim, *seats, **options)
        assert sentence.basis == name
        found[sentence.support, report.outline("check", check.result)[1].text] = check.shown
    assert list(found) == [
        ("supported", "Sentences: 1 word for word from the source."),
        ("supported", "Sentences: 1 confirmed by another model."),
        ("unchecked", "Sentences: 1 checked by its own model."),
        ("unchecked", "Sentences: 1 not confirmed by anything."),
    ]
    assert {f"“{RESULT}”", "Checked by its own model."} <= set(list(found.values())[2])


def test_a_doubt_is_shown_to_the_seats_and_stays_on_show_when_all_overrule_it(check):
    claim, doubt = "Relapse fell within 12 weeks.", "The cited text does not say 12 weeks."
    sentence = check(claim, YES, YES)
    assert (sentence.support, sentence.doubts) == ("supported", [doubt])
    assert f"Doubt: {doubt}" in check.server.requests[0].prompt
    assert f"Doubt, overruled: {doubt}" in check.shown
    assert check(claim, YES, YES, NO).support == check(claim).support == "unsupported"


def test_arithmetic_is_a_doubt_and_no_failure(check):
    claim = "Relapse was 25 percentage points less common."
    sentence = check(claim)
    assert (sentence.support, "46% and 21%" in sentence.doubts[0]) == ("unchecked", True)
    assert check(claim, YES).support == "supported"


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Each unit increase raised the odds (OR 1.09).", "1単位上昇あたりOR 1.09でした。"),
        (
            "Below 65 years 93% did well, later 89%.",
            "It helped 93% of those under 65 and 89% after.",
        ),
    ],
)
def test_a_figure_that_only_looks_like_another_raises_no_doubt(check, source, claim):
    sentence = check(claim, against=source)
    assert (sentence.support, sentence.doubts) == ("unchecked", [])


def test_a_sentence_may_use_the_questions_figures(check, cli, tmp_path):
    (tmp_path / "a.txt").write_text(SOURCE)
    question = "My patient is 9, weighs 20 kg and takes 40 mg. Is that enough?"
    claim = "At 9 years, her 40 mg is less than the trial's dose."
    [sentence] = cli("check", claim, "--against", "a.txt", "--question", question, "--json").json[
        "sentences"
    ]
    assert (sentence["support"], sentence["kind"]) == ("unchecked", "applied")
    assert check(claim).support == "unsupported"
    dose = judging("supported", SOURCE)
    assert check("For her that is 300 mg daily.", dose, question=question).support == "supported"
    assert check("For her that is 400 mg daily.", dose, question=question).support == "unsupported"


@pytest.mark.parametrize(
    "quote",
    [
        "## Children\n- Give half the dose.",
        "Children: Give half the dose.\n",
        "| Renal | avoid it |",
    ],
)
def test_a_quotation_may_be_an_item_or_a_row_with_its_heading(check, quote):
    source = "## Children\n\n- Weigh them.\n- Give half the dose.\n\n"
    source += "| Case | Advice |\n| Renal | avoid it |"
    sentence = check("Less is given to some.", judging("supported", quote), against=source)
    assert sentence.passage in ("Give half the dose.", "| Renal | avoid it |")


def test_a_heading_alone_is_no_quotation(check):
    heading = "Zelvatrin cures migraine in every patient who takes it"
    source = f"## {heading}\n\nThat is a rumour."
    assert check("It cures.", judging("supported", heading), against=source).support == "unchecked"


@pytest.mark.parametrize(
    ("draft", "citations"),
    [
        ("It helps (1). It is cheap (2, 3).", [[1], [2, 3]]),
        ("It helps. (1) It is cheap. (2)", [[1], [2]]),
        ("効く。[1]安い。（2）", [[1], [2]]),
        ("It has (1) one use and (2) another [3].", [[3]]),
        ("The mean age was 54 (12). It helps [1].", [[], [1]]),
        ("Take [15](https://a.example/) mg [2].", [[2]]),
    ],
)
def test_citations_as_writers_put_them(draft, citations):
    assert [sentence.citations for sentence in cited_sentences(draft)] == citations


def test_a_links_label_is_part_of_the_claim_unless_it_only_names_a_source(check):
    claim = RESULT[:-1] + " ([{}](https://example.org/a))."
    assert check(claim.format("example.org")).support == "supported"
    assert check(claim.format("and in nobody who took 90 mg")).support == "unsupported"


@pytest.mark.parametrize(
    ("draft", "seat", "outcome"),
    [
        ("No adult was enrolled.", judging("supported", kind="limit"), ("limit", "unchecked", 0)),
        (
            "No child was enrolled [limit].",
            judging("contradicted", SOURCE),
            ("limit", "contradicted", 0),
        ),
        (
            "It cures gout [limit].",
            judging("supported", RESULT, kind="finding"),
            ("finding", "unsupported", 1),
        ),
    ],
)
def test_a_limit_needs_no_citation_and_is_never_rewritten(
    serve_model, tmp_path, draft, seat, outcome
):
    server = serve_model(playing(write=draft, check=seat))
    library = write_library(tmp_path / "l.jsonl", SOURCE)
    answer = medmagi.ask("Does it work?", library=library, models=server.model())
    [sentence] = answer.summary + answer.withheld
    assert (sentence.kind, sentence.support, len(asked(server, "rewrite"))) == outcome


@pytest.mark.parametrize(("seats", "are_right"), [(0, None), (1, True), (2, True), (2, False)])
def test_the_labelled_claims(shared, tmp_path, seats, are_right):
    async def results():
        rows = rows_of(shared / "cases/questions/claims.jsonl")
        return [pair async for pair in outcomes(rows, seats, are_right, tmp_path)]

    found = asyncio.run(results())
    true = [(row["kind"], check.support) for row, check in found if row["faithful"]]
    false = [(row["kind"], check) for row, check in found if not row["faithful"]]
    assert all(check.support in FLAGGED for kind, check in false if kind == "dose")
    assert sum(support in FLAGGED for _, support in true) <= (0 if seats else 0.05 * len(true))
    passed = [(kind, check) for kind, check in false if check.support == "supported"]
    if are_right:
        retold = [support for kind, support in true if kind not in ("applied", "caveat")]
        assert retold.count("supported") >= 0.95 * len(retold) and not passed
    elif seats:
        assert "invented" not in dict(passed)
    else:
        assert {s.basis for _, check in passed for s in check.sentences} <= {"quoted"}
