"""A seat is believed only if it judges the controls rightly, and sees every claim's source."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi import report
from medmagi.checking.controls import controls_from
from medmagi.checking.figures import figures_in
from medmagi.checking.quotes import Cited
from medmagi.results import Reference
from tests.support.roles import judging, playing, sources_in
from tests.support.servers import refusal
from tests.support.sources import write_library

DOSE, ASIDE = "Adults take zelvatrin 10 mg once daily.", "The trial ran in twelve clinics."
SOURCE = f"{DOSE} {ASIDE} Headache followed in 14% of them."
CHILD = "Children take zelvatrin 10 mg once daily."


def always(verdict, quote):
    """On the controls too."""
    entry = {"verdict": verdict, "quote": quote}
    return lambda request: {f"claim_{n}": entry for n in request.claims}


@pytest.fixture
def check(serve_model):
    def run(claim, *seats, against=SOURCE, **options):
        run.server = serve_model(lambda request: seats[int(request.model)](request))
        models = run.server.models(*map(str, range(len(seats))))
        return medmagi.check(claim, against, models=models, **options)

    return run


@pytest.mark.parametrize("quote", [ASIDE, DOSE])
@pytest.mark.parametrize("claim", ["It is safe in pregnancy.", CHILD, DOSE, "小児にも安全です。"])
def test_a_seat_that_approves_everything_supports_nothing(check, claim, quote):
    result = check(claim, always("supported", quote), question="What dose for a child?")
    assert (result.support, result.sentences[0].basis) == ("unchecked", None)
    assert [note for note in result.notes if "control" in note or "対照" in note]


@pytest.mark.parametrize("quote", ["", DOSE, ASIDE])
def test_a_seat_that_objects_to_everything_raises_no_alarm(check, quote):
    result = check("One in seven had a headache.", always("unsupported", quote))
    assert result.support == "unchecked" and "misjudged a control" in result.sentences[0].reason


def test_a_seat_that_is_right_on_a_control_by_an_invented_quotation_is_not_believed(check):
    def lucky(request):
        verdicts = {1: "unsupported"} | request.controls
        return {f"claim_{n}": {"verdict": v, "quote": "See [1]."} for n, v in verdicts.items()}

    assert check("One in seven had a headache.", lucky).support == "unchecked"


def test_a_seat_that_skips_the_controls_is_not_believed(check):
    reply = f'{{"claim_1": {{"verdict": "supported", "quote": "{DOSE}"}}}}'
    assert check(CHILD, lambda _: reply).support == "unchecked"


def test_a_sound_seat_decides_beside_one_that_failed(check):
    careless = always("supported", DOSE)
    assert check(CHILD, careless, careless, judging("unsupported")).support == "unsupported"
    [true] = check("An adult takes 10 mg a day.", careless, judging("supported", DOSE)).sentences
    assert (true.support, true.certified_by) == ("supported", ["1"])


def test_a_seat_may_reject_a_copy_that_its_source_takes_back(check):
    later = "That advice was withdrawn after two deaths were reported."

    def careful(request):
        return {f"claim_{n}": {"verdict": "contradicted", "quote": later} for n in request.claims}

    result = check("It is given daily.", careful, against=f"{DOSE} {later}")
    assert (result.support, result.notes) == ("contradicted", [])


@pytest.mark.parametrize(("quote", "support"), [(DOSE, "supported"), (ASIDE, "unchecked")])
def test_an_approvals_quotation_must_hold_the_dose(check, quote, support):
    assert check("An adult takes 10 mg a day.", judging("supported", quote)).support == support


def test_an_approved_limit_gets_no_tick(check):
    result = check("Children were not studied.", judging("supported", ASIDE, kind="limit"))
    assert result.support == "unchecked"
    assert "limit" in [line.mark for line in report.outline("check", result)]


@pytest.mark.parametrize("is_known", [True, False])
def test_claims_are_split_over_calls_until_each_is_shown_with_its_source(check, is_known):
    findings = [f"Drug {name} eased gout in a trial of adults." for name in "ABCDEFGHIJKL"]

    def seat(request):
        if len(request.prompt) > 4 * 4096:
            return refusal(400, "It exceeds the context size")
        shown = " ".join(sources_in(request).values())
        verdicts = {
            n: "supported" if t in shown else "unsupported" for n, t in request.claims.items()
        }
        return {f"claim_{n}": {"verdict": verdict} for n, verdict in verdicts.items()}

    sources = [f"{finding} " + "The ward was quiet that day. " * 80 for finding in findings]
    options = {"context_tokens": 4096} if is_known else {}
    result = check(" ".join(findings), seat, against=sources, **options)
    assert [(s.support, s.basis) for s in result.sentences] == [("supported", "panel")] * 12


def test_a_text_of_500_ordinary_sentences_is_checked():
    text = " ".join(
        f"In week {n} the patients on the ward slept well and ate all their meals."
        for n in range(500)
    )
    assert len(medmagi.check(text, text).sentences) == 500


@pytest.mark.parametrize(
    ("claim", "is_vetoed"),
    [
        ("Give 0.07 mg/kg, about 2 mg at 28 kg.", False),
        ("Give 0.07 mg/kg, which is 2 mg at 28 kg.", False),
        ("For her that is 2.0 mg.", False),
        ("For her that is 2.5 mg.", True),
        ("For her that is about 3 mg.", True),
    ],
)
def test_a_worked_dose_may_be_rounded_to_the_figures_shown(claim, is_vetoed):
    source = "The starting dose is 0.07 mg/kg once daily, up to 5 mg."
    result = medmagi.check(claim, source, question="What dose for a child of 28 kg?")
    assert (result.support != "unchecked") == is_vetoed


@given(st.lists(st.integers(4315, 4322), min_size=1, max_size=6))
def test_a_false_control_always_has_a_figure_that_its_source_lacks(figures):
    text = " ".join(f"In that group there were {figure:,} women." for figure in figures)
    cited = Cited([Reference(number=1, id="1", found_in=[], title="", text=text)])
    controls = controls_from(cited.parts_for("", [1], None)[0], [])
    assert [any(f.value not in figures for f in figures_in(c.text)) for c in controls] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("source", "context"),
    [
        ("We gave velotrex to forty mice with tumours. Velotrex shrank them by 40%.", "mice"),
        ("# Guide\n\n## Adults\n\nGive velotrex 20 mg once daily with food.", "Adults"),
        ("| Age | Dose |\n| --- | --- |\n| Adult | 20 mg |", "Dose"),
    ],
)
def test_the_true_control_keeps_its_context_in_prose_under_headings_and_in_tables(
    check, source, context
):
    result = check("It helps.", always("unsupported", ""), against=source)
    [request] = check.server.requests
    [true] = [request.claims[n] for n, right in request.controls.items() if right == "supported"]
    assert context in true and result.support == "unchecked"


def test_an_entry_that_a_seat_repeats_counts_for_no_claim(check):
    def seat(request):
        entries = [{"claim": 2, "verdict": "supported", "quote": ASIDE}] * 2
        return {
            "claims": entries + [{"claim": n, "verdict": v} for n, v in request.controls.items()]
        }

    result = check("It is safe in pregnancy. Twelve clinics took part.", seat)
    assert [sentence.support for sentence in result.sentences] == ["unchecked"] * 2


@pytest.mark.parametrize(
    ("first", "last", "support"),
    [
        (("supported", ASIDE), ("unsupported", ""), "supported"),
        (("supported", ASIDE), ("unsupported", DOSE), "unchecked"),
        (("supported", ASIDE), ("contradicted", DOSE), "contradicted"),
        (("unsupported", ""), ("unsupported", ""), "unchecked"),
    ],
)
def test_a_sentence_whose_sources_are_seen_in_parts(check, first, last, support):
    def seat(request):
        return judging(*(first if 1 in sources_in(request) else last))(request)

    sources = [f"{each} " + "The ward was quiet that day. " * 125 for each in (ASIDE, DOSE)]
    result = check("It ran at many sites.", seat, against=sources, context_tokens=3072)
    assert result.support == support and "judged in parts" in result.notes[0]


def test_a_japanese_source_is_cut_into_parts_that_fit_a_small_context(check):
    finding = "ベロトレクスは痛風発作を二日短くした。"
    source = finding + "病棟はその日も静かであった。" * 280

    def seat(request):
        return judging(
            *(
                ("supported", finding)
                if finding in request.prompt.rpartition("</source>")[0]
                else ("unsupported",)
            )
        )(request)

    assert (
        check("発作が短くなった。", seat, against=source, context_tokens=4096).support
        == "supported"
    )


@pytest.mark.parametrize("spread", ["(600-700)", "[IQR 600 to 700]", "(SD 50)"])
def test_a_unit_may_stand_after_a_doses_spread(spread):
    source = f"Mean dose: 633 {spread} mg/d; the label allows 500 mg."
    found = [medmagi.check(f"They took {n} mg a day.", source).support for n in (633, 366)]
    assert found == ["unchecked", "unsupported"]


@pytest.mark.parametrize(
    ("dose", "is_vetoed"), [(280, False), (300, False), (290, True), (400, True)]
)
@pytest.mark.parametrize("question", ["What dose at 18.5 kg?", None])
def test_a_worked_dose_may_be_rounded_to_tens(dose, is_vetoed, question):
    claim = f"At 18.5 kg that is about {dose} mg."
    [sentence] = medmagi.check(claim, "Give 15 mg/kg.", question=question).sentences
    assert (f"say {dose} mg" in (sentence.reason or "")) == is_vetoed


def test_one_seat_that_calls_a_sentence_a_limit_keeps_the_tick_off(check):
    seats = (judging("supported", ASIDE, kind=kind) for kind in ("limit", "finding"))
    [sentence] = check("Children were not studied.", *seats).sentences
    assert (sentence.support, sentence.kind) == ("unchecked", "limit")


def test_a_sentence_that_no_sound_seat_judged_stands_beside_its_closest_passage(check):
    [sentence] = check("Headache never followed.", always("supported", ASIDE)).sentences
    assert (sentence.support, sentence.passage) == (
        "unchecked",
        "Headache followed in 14% of them.",
    )


@pytest.mark.parametrize("options", [{"quick": True}, {"retries": 0}])
def test_a_copy_in_an_answer_is_not_supported_unless_a_seat_judged_it(
    serve_model, tmp_path, options
):
    server = serve_model(playing(write=f"{DOSE} [1]", check=refusal(500, "oops")))
    library = write_library(tmp_path / "l.jsonl", SOURCE)
    answer = medmagi.ask(
        "Zelvatrin for a child?", library=library, models=server.model(), **options
    )
    assert [(each.support, each.passage) for each in answer.summary] == [("unchecked", DOSE)]
