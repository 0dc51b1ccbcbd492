"""A row for each outcome: a model reads and weighs, and code does the arithmetic."""

import pytest

import medmagi
from medmagi.answer.effects import absolute, worked_out
from medmagi.answer.notes import Notes, study_of
from medmagi.results import Arm, Document, Effect, StudyResult
from tests.support.answers import printed
from tests.support.roles import PLAN, asked, judging, playing, reading
from tests.support.servers import completion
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


def test_a_ratio_that_points_against_the_printed_risks_gives_no_absolute_effect():
    arms = [Arm(name=name, people=1000, events=n) for name, n in (("drug", 215), ("placebo", 214))]
    adjusted = Effect(outcome="death", measure="HR", kind="ratio", estimate=0.92)
    read = StudyResult(reference=1, outcome="death", passages=[], arms=arms, effect=adjusted)
    assert absolute(read) is None


def test_a_writer_that_runs_on_among_the_outcomes_still_gives_a_cited_sentence(ask):
    cite = {"sentences": [{"source": 1, "text": ATTACKS}]}
    answer = ask(write=completion('{"outcomes": [{"name": "Mig', "length"), cite=cite)
    assert ([each.text for each in answer.summary], answer.certainty) == ([ATTACKS], None)
    assert any(note.startswith("The certainty was not judged.") for note in answer.notes)


def test_no_events_in_an_arm_is_a_count_too(ask):
    none = result(RASH, "rash", {"events": 0}, {"events": 10})
    effect = ask([none]).outcomes[0].absolute
    assert (effect.baseline, effect.difference, effect.low) == (20, -20, -20)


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


def read_of(quote, treated=None, control=None, effect=(), **more):
    """What code keeps of one result, in a source that prints 100 and 1000 elsewhere."""
    text = f"{SIZES} We asked 1000 adults in 100 clinics.\n\n{quote}"
    said = result(quote.split("\n")[-1], "it", treated, control, effect, **more)
    notes = Notes(bears="direct", quotes=[SIZES], results=[said, said])
    [kept] = study_of(Document(id="", found_in=[], title="", text=text), [notes], []).results
    return kept


YEARLY = "Bleeding was 8.6 and 6.2 per 1000 person-years."
TABLE = "| Event | Zelvatrin | Placebo |\n| --- | --- | --- |\n"


@pytest.mark.parametrize(
    ("quote", "field", "arms", "per", "difference"),
    [
        (NAUSEA, "events", (9, 4), "", None),
        (NAUSEA, "rate", (9, 4), "1000", None),
        (NAUSEA, "rate", ("9%", "4%"), "", 50),
        (NAUSEA, "rate", (9, 4), "percent", 50),
        ("The risk of nausea was 0.09 and 0.04.", "rate", (0.09, 0.04), "100", None),
        ("The risk of nausea was 0.09% and 0.04%.", "rate", (0.09, 0.04), "100", 0.5),
        (f"{TABLE}| Nausea | 0.09 | 0.04 |", "rate", (0.09, 0.04), "100", None),
        (f"{TABLE}| Nausea | 9 | 4 |", "rate", (9, 4), "100", 50),
        (YEARLY, "rate", (8.6, 6.2), "1000 person-years", 2.4),
        (YEARLY, "rate", (8.6, 6.2), "100 person-years", None),
        (YEARLY, "rate", (8.6, 6.2), "1000", None),
        ("Stroke struck 2% and 3% per year.", "rate", (2, 3), "100", None),
        ("Stroke struck 2% and 3% per year.", "rate", (2, 3), "% per year", -10),
        ("Over 5 years 30 and 20 per 1000 fell.", "rate", (30, 20), "1000 over 5 years", None),
        ("Clots formed in 3 and 1 per 100,000.", "rate", (3, 1), "100,000", 0.02),
    ],
)
def test_a_rate_is_out_of_what_its_passage_says(quote, field, arms, per, difference):
    effect = absolute(read_of(quote, *({field: each} for each in arms), per=per))
    assert (effect and effect.difference) == difference


def test_printed_percentages_outrank_counts_over_the_wrong_people():
    quote = "Of those assessed, 40 (20%) and 100 (40%) relapsed."
    read = read_of(quote, {"events": 40, "rate": 20}, {"events": 100, "rate": 40}, per="100")
    assert (absolute(read).baseline, absolute(read).difference) == (400, -200)


def test_swapped_arms_are_caught_where_one_has_no_events():
    quote = "A rash came in none on zelvatrin and 10 on placebo (RR 0.06)."
    assert absolute(read_of(quote, {"events": 10}, {"events": 0}, ("RR", "0.06"))) is None


@pytest.mark.parametrize(
    ("quote", "effect"),
    [("There was no change.", ("RR", 0, 0, 0)), ("The risk fell by 30%.", ("RR", 30))],
)
def test_no_ratio_is_made_of_a_word_or_a_percentage(quote, effect):
    assert read_of(quote, effect=effect).effect is None


def test_the_writer_is_told_which_arm_has_more():
    arms = {"name": "placebo", "rate": 4}, {"name": "zelvatrin", "rate": 9}
    told = worked_out(read_of(NAUSEA, *arms, per="100"))
    assert told.startswith("50 fewer per 1,000 with placebo than with zelvatrin")


@pytest.mark.parametrize(
    ("time", "against", "baseline"),
    [
        ("12 weeks", "Placebo", 200),
        ("", "placebo", 200),
        ("a year", "placebo", None),
        ("12 weeks", "aspirin", None),
        ("12 weeks", "", None),
    ],
)
def test_a_baseline_is_borrowed_only_for_the_same_comparator_and_time(time, against, baseline):
    lender = read_of(ATTACKS, {"events": 40}, {"events": 100, "name": "placebo"})
    names = {"name": "zelvatrin", "people": ""}, {"name": against, "people": ""}
    effect = absolute(read_of(DEATHS, *names, ("RR", "0.90"), time=time), [lender])
    assert (effect and effect.baseline) == baseline


@pytest.fixture
def ask_of_two(serve_model, tmp_path):
    """Two reports, each with an interval that is too wide alone and not with the other."""

    def run(tails=("", ""), sizes=(400, 300), design="trial", **weighed):
        said = "Of {} and 500 adults, 40 and 50 died (RR 1.0, 95% CI 0.6 to 1.6)."

        def notes(text):
            n = int(text.split()[1])
            arms = {"events": 40, "people": n}, {"events": 50}
            read = result(said.format(n), "death", *arms, ("RR", 1.0, 0.6, 1.6))
            return {"bears": "direct", "design": design, "results": [read]}

        texts = [
            f"{said.format(n)} Zelvatrin for migraine, report {k}. {tail}"
            for k, n, tail in zip("AB", sizes, tails, strict=True)
        ]
        death = row("Death", shows="no difference", finding="As many died.") | {"results": [1, 2]}
        script = playing(
            read=reading(notes), weigh=[death | weighed] * 2, write="As many died [1]."
        )
        library = write_library(tmp_path / "l.jsonl", *texts)
        return medmagi.ask(QUESTION, library=library, models=serve_model(script).model())

    return run


@pytest.mark.parametrize(
    ("given", "counted", "shows"),
    [
        ({"tails": ["NCT00000001", "NCT00000002"]}, "2 studies, 1,700 people", "no difference"),
        ({"tails": ["NCT00000001"] * 2, "sizes": [400] * 2}, "1 study, 900 people", "uncertain"),
        ({"sizes": [400] * 2}, "2 studies\n", "no difference"),
        ({"design": "Meta-analysis of trials"}, "2 studies\n", "no difference"),
    ],
)
def test_nobody_is_counted_twice(ask_of_two, given, counted, shows):
    answer = ask_of_two(**given)
    assert [each.shows for each in answer.outcomes] == [shows]
    assert counted in printed(answer)


@pytest.mark.parametrize(("results", "references"), [([2, 1], [1, 2]), ([2], [])])
def test_a_rows_figures_are_from_a_source_that_its_finding_cites(ask_of_two, results, references):
    [outcome] = ask_of_two(results=results).outcomes
    assert [each.reference for each in outcome.effects] == references


def test_the_rows_that_the_bottom_line_rests_on_come_first(ask):
    rows = [row("Nausea", 2), row("Migraine") | {"main": True}, row("Death", 3)]
    names = [each.name for each in ask([MIGRAINE, SICK, DIED], rows).outcomes]
    assert names == ["Migraine", "Nausea", "Death"]


def test_nothing_is_called_missing_while_a_source_that_bears_was_left_out(serve_model, tmp_path):
    gap = {"name": "Sleep", "shows": "not studied", "finding": "No trial is on sleep [limit]."}
    model = serve_model(playing(weigh=[gap], write="It may help [1].")).model()
    library = write_library(tmp_path / "l.jsonl", TRIAL, "Zelvatrin for migraine spoilt sleep.")
    assert medmagi.ask(QUESTION, library=library, models=model, limit=1).outcomes == []
    assert len(medmagi.ask(QUESTION, library=library, models=model).outcomes) == 1
