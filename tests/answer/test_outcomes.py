"""A row for each outcome: a model reads and weighs, and code does the arithmetic."""

import pytest

import medmagi
from tests.support.roles import PLAN, asked, judging, playing, reading
from tests.support.sources import write_library

QUESTION = "Does zelvatrin reduce migraine?"
SIZES = "We gave zelvatrin to 400 adults and placebo to 500, for 12 weeks."
ATTACKS = "Migraine recurred in 40 on zelvatrin and 100 on placebo (RR 0.50, 95% CI 0.35 to 0.70)."
NAUSEA = "Nausea affected 9% on zelvatrin and 4% on placebo."
BLEEDS = "Bleeding was 8.6 and 6.2 per 1000 person-years (HR 1.38, 95% CI 1.18 to 1.62)."
DEATHS = "Deaths were alike in the two groups (RR 0.90, 95% CI 0.30 to 2.70)."
RASH = "A rash came in none on zelvatrin and 10 on placebo."
TRIAL = " ".join([SIZES, ATTACKS, NAUSEA, BLEEDS, DEATHS, RASH])


def result(quote, name, treated=None, control=None, effect=(), **more):
    arms = [{"people": 400, **treated}, {"people": 500, **control}] if treated else []
    printed = dict(zip(("kind", "estimate", "low", "high"), effect, strict=False))
    return {"quote": quote, "outcome": name, "time": "12 weeks", "arms": arms, **printed, **more}


RATIO = ("RR", "0.50", "0.35", "0.70")
MIGRAINE = result(ATTACKS, "migraine", {"events": 40}, {"events": 100}, RATIO)
SICK = result(NAUSEA, "nausea", {"rate": "9%"}, {"rate": "4%"}, per="100")
BLED = result(
    BLEEDS,
    "bleeding",
    {"rate": 8.6},
    {"rate": 6.2},
    ("HR", 1.38, 1.18, 1.62),
    per="1000 person-years",
)
DIED = result(DEATHS, "death", effect=("RR", "0.90", "0.30", "2.70"))


def row(name, number=1, level="moderate", shows="difference", finding=ATTACKS):
    reasons = ["There is one trial [1]."]
    said = {"name": name, "results": [number], "reasons": reasons, "certainty": level}
    return said | {"shows": shows, "finding": f"{finding} [1]"}


@pytest.fixture
def ask(serve_model, tmp_path):
    def run(results=(MIGRAINE,), rows=None, **replies):
        notes = reading(lambda _: {"bears": "direct", "quotes": [SIZES], "results": list(results)})
        usual = {"read": notes, "weigh": rows or [row("Migraine")], "write": f"{ATTACKS} [1]"}
        usual["check"] = judging("supported", ATTACKS)
        run.server = serve_model(playing(**usual | replies))
        library = write_library(tmp_path / "l.jsonl", TRIAL)
        return medmagi.ask(QUESTION, library=library, models=run.server.model(), cache=False)

    return run


def test_each_benefit_and_harm_has_its_row_its_people_and_its_own_certainty(ask):
    answer = ask([MIGRAINE, SICK], [row("Migraine"), row("Nausea", 2, "low", finding=NAUSEA)])
    assert [(o.name, o.finding.text, o.references, o.people) for o in answer.outcomes] == [
        ("Migraine", ATTACKS, [1], 900),
        ("Nausea", NAUSEA, [1], 900),
    ]
    assert [each.certainty.level for each in answer.outcomes] == ["moderate", "low"]
    assert answer.certainty.level == "moderate"
    assert len(ask.server.requests) == 4


@pytest.mark.parametrize(
    ("read", "wanted"),
    [
        pytest.param(MIGRAINE, (200, -100, -130, -60, 10, 8, 17, "12 weeks"), id="a risk ratio"),
        pytest.param(SICK, (40, 50, 17.9, 85.0, 20, 12, 56, "12 weeks"), id="percentages"),
        pytest.param(BLED, (6.2, 2.3, 1.1, 3.8, 427, 262, 900, "a year"), id="yearly rates"),
    ],
)
def test_code_works_out_people_per_1000_and_the_number_to_treat(ask, read, wanted):
    effect = ask([read]).outcomes[0].absolute
    names = ("baseline", "difference", "low", "high", "nnt", "nnt_low", "nnt_high", "time")
    assert tuple(getattr(effect, name) for name in names) == wanted
    assert (effect.reference, effect.baseline_from) == (1, 1)


@pytest.mark.parametrize(
    "arms",
    [
        pytest.param(({"events": 40}, {"events": 110}), id="a count that is not printed"),
        pytest.param(({"events": 100}, {"events": 40}), id="arms that the ratio contradicts"),
        pytest.param(({"events": 40}, {"events": 100, "people": 550}), id="an invented size"),
    ],
)
def test_no_absolute_effect_rests_on_a_misread_arm(ask, arms):
    [outcome] = ask([result(ATTACKS, "migraine", *arms, RATIO)]).outcomes
    assert (outcome.absolute, outcome.effects[0].effect.estimate) == (None, 0.5)


@pytest.mark.parametrize(
    ("sentence", "stands"),
    [
        ("The NNT is 10 over 12 weeks", True),
        ("The number needed to treat over 12 weeks is 10", True),
        ("About 100 fewer per 1,000 had a migraine", True),
        ("The NNT is 14", False),
        ("The NNT is 40", False),
        ("It spared 250 in every 1,000", False),
    ],
)
def test_a_models_own_arithmetic_is_checked_by_code(ask, sentence, stands):
    answer = ask(write=f"{ATTACKS} [1] {sentence} [1].")
    assert (len(answer.summary), len(answer.withheld)) == (1 + stands, not stands)
    assert all("100 fewer per 1,000" in each.reason for each in answer.withheld)
    assert all(not each.doubts for each in answer.summary)


@pytest.mark.parametrize(
    ("weighed", "bound"),
    [
        (row("Migraine", 1, "very low"), "so it must call that uncertain"),
        (row("Death", 2, "low", "no difference", DEATHS), "may not speak of little or no"),
    ],
)
def test_very_low_certainty_and_a_wide_interval_are_uncertain(ask, weighed, bound):
    def check(request):
        is_bound = "It makes no difference. [1]\nBound: " in request.prompt
        return judging("unsupported" if is_bound else "supported", DEATHS)(request)

    answer = ask(
        [MIGRAINE, DIED],
        [weighed],
        write="It makes no difference [1].\nAnswer: no",
        rewrite="1. It is uncertain [1].\n2. This too is uncertain [1].",
        check=check,
    )
    assert (answer.summary[0].text, answer.outcomes[0].shows) == ("It is uncertain.", "uncertain")
    assert all(bound in request.prompt for request in asked(ask.server, "check"))
    assert answer.conclusion != "no"


def test_the_bottom_line_is_as_certain_as_the_least_that_it_rests_on(ask):
    rows = [row("Migraine", 1, "high"), row("Nausea", 2, "low"), row("Death", 3, "very low")]
    answer = ask([MIGRAINE, SICK, DIED], [r | {"main": r["name"] != "Death"} for r in rows])
    assert (answer.certainty.level, [o.is_main for o in answer.outcomes]) == ("low", [1, 1, 0])


def test_raw_counts_give_no_interval_that_the_sources_own_test_denies(ask):
    effect = ask([SICK | {"significant": "no"}]).outcomes[0].absolute
    assert (effect.difference, effect.low, effect.nnt_low) == (50, None, None)


def test_no_events_in_an_arm_is_a_count_too(ask):
    none = result(RASH, "rash", {"events": 0}, {"events": 10})
    assert ask([none]).outcomes[0].absolute.difference == -20


def test_a_narrow_interval_may_show_no_difference(ask):
    assert ask(rows=[row("Migraine", shows="no difference")]).outcomes[0].shows == "no difference"


def test_a_row_whose_finding_fails_is_withheld_with_its_figures(ask):
    wrong = row("Nausea", 2, finding="Nausea followed 80 mg.")
    answer = ask([MIGRAINE, SICK], [row("Migraine"), wrong])
    assert [each.name for each in answer.outcomes] == ["Migraine"]
    assert [each.text for each in answer.withheld] == ["Nausea followed 80 mg."]


def test_the_right_comparison_without_the_outcome_stays_a_reference(ask):
    gap = {"name": "Sleep", "certainty": "very low", "shows": "not reported"}
    answer = ask(
        plan=PLAN | {"points": ["sleep", "migraine"]},
        read=reading(lambda _: {"bears": "direct", "quotes": [SIZES], "missing": [1]}),
        rows=[gap | {"finding": "Sleep is not reported [limit]."}],
        write="The trial does not report sleep [limit].",
        check=judging("supported", kind="limit"),
    )
    [outcome], [study] = answer.outcomes, answer.studies
    assert (outcome.shows, outcome.references, study.unreported) == ("not reported", [1], ["sleep"])
    assert (outcome.certainty, answer.certainty, answer.failed) == (None, None, False)
