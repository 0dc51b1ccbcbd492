"""What code lets through of a model's notes, and what it derives from them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.files.documents.doubts import READ_FROM_PICTURE
from medmagi.results import Document
from medmagi.review.extraction.entries import NUMBERS
from medmagi.review.extraction.forms import FieldNotes, OutcomeNotes
from medmagi.review.extraction.verifying import PaperText
from medmagi.review.pooling.conversions import Printed, counts_printed_as
from medmagi.statistics.intervals import t_quantile
from tests.support.extraction import DEATHS, NOTES, PLACE, TRIAL, outcome

SIZES = "We analysed 25 people on zelvatrin and 1,200 on placebo."
NOT_REPORTED = OutcomeNotes(reported="no")


def paper(text, **more):
    return PaperText(Document(id="a", found_in=[], title="A", text=text, read="whole", **more))


def read(sentence, summary, numbers, *, size="25", **more):
    """The intervention's numbers, without the group size, and the whole reading."""
    arm = numbers | {"analysed": size, "analysed_quote": SIZES}
    notes = OutcomeNotes(**outcome(summary, sentence, arm, {"quote": ""}, **more))
    reading = paper(f"{SIZES}\n\n{sentence}\n\nData are medians (IQR) in all rows.").reading(
        [notes]
    )
    names = ("events", "mean", "standard_deviation")
    found = (reading.values.get(f"intervention_{name}") for name in names)
    return [each.value for each in found if each], reading


@pytest.mark.parametrize(("named", "is_doubted"), [("SE", True), ("SD", False), ("SD; SE", False)])
def test_a_standard_error_taken_for_a_deviation_is_doubted(named, is_doubted):
    _, reading = read(f"Mean ({named}) pain was 3.1 (0.2).", "mean", {"mean": "3.1", "sd": "0.2"})
    assert any("speaks of a standard error" in each for each in reading.doubts) == is_doubted


def test_each_number_has_its_place_and_a_group_size_may_stand_in_the_heading():
    reading = paper(TRIAL).reading([OutcomeNotes(**NOTES["death"])])
    numbers = {name: v for name, v in reading.values.items() if name in NUMBERS}
    assert (reading.status, reading.doubts) == ("found", [])
    assert sorted(v.value for v in numbers.values()) == [12, 20, 48, 50]
    assert {TRIAL[v.quotation.start : v.quotation.end] for v in numbers.values()} == {DEATHS}


@pytest.mark.parametrize(
    "arm",
    [
        pytest.param({"events": "13"}, id="not-printed"),
        pytest.param({"events": "48"}, id="only-in-the-heading"),
        pytest.param({"events": "41.7"}, id="no-count"),
        pytest.param({"events": "12", "quote": "Twelve people died on zelvatrin."}, id="invented"),
        pytest.param({"events": "12", "quote": ""}, id="no-quotation"),
        pytest.param({"events": "0"}, id="none-without-a-word-for-it"),
    ],
)
def test_a_count_that_its_quotation_does_not_print_is_left_out(arm):
    notes = OutcomeNotes(**outcome("events", DEATHS, arm, {"events": "20"}))
    reading = paper(TRIAL).reading([notes])
    assert "intervention_events" not in reading.values
    assert reading.status == "incomplete" and reading.doubts


@pytest.mark.parametrize(
    ("printed", "mean", "sd", "expected"),
    [
        ("5.1 (±1.2)", "5.1", "1.2", [5.1, 1.2]),
        ("51 [12]", "51", "12", [51, 12]),
        ("−5·1±1·2", "-5.1", "1.2", [-5.1, 1.2]),
        ("5,1 ± 1,2", "5,1", "1.2", [5.1, 1.2]),
        ("５．１（１．２）", "5.1", "1.2", [5.1, 1.2]),
        ("1,234 (567)", "1234", "567", [1234, 567]),
        ("1,234 (567)", "234", "567", []),
        ("−5.1 (1.2)", "5.1", "1.2", []),
        ("− 5.1 (1.2)", "-5.1", "1.2", [-5.1, 1.2]),
        ("− 5.1 (1.2)", "5.1", "1.2", []),
        ("5.1 (1.2)", "-5.1", "1.2", []),
        ("5.14 (1.2)", "5.1", "1.2", []),
    ],
)
def test_a_number_must_be_the_printed_one_however_it_is_set(printed, mean, sd, expected):
    assert (
        read(f"The score at the end was {printed}.", "mean", {"mean": mean, "sd": sd})[0]
        == expected
    )


@pytest.mark.parametrize(
    ("spread", "size", "sd", "how"),
    [
        ({"se": "0.4"}, "25", 2.0, "standard error 0.4 × √25 = 2"),
        # The Cochrane Handbook's example.
        (
            {"low": "30.0", "high": "34.2", "level": "95"},
            "25",
            5.0875,
            "(2 × 2.064) = 5.0875, by t(24)",
        ),
        (
            {"low": "30.0", "high": "34.2", "level": "95"},
            "1200",
            37.116,
            "(2 × 1.960) = 37.116, by z",
        ),
    ],
)
def test_a_standard_deviation_is_derived_and_says_how(spread, size, sd, how):
    sentence = "The mean score was 32.1 (SE 0.4; 95% CI 30.0 to 34.2)."
    numbers, reading = read(sentence, "mean", {"mean": "32.1"} | spread, size=size)
    assert numbers == [32.1, sd]
    assert how in reading.values["intervention_standard_deviation"].derived


def test_an_interval_that_is_not_centred_on_the_mean_gives_no_deviation():
    said = {"mean": "12.0", "low": "9.0", "high": "31.0"}
    assert read("The mean stay was 12.0 days (9.0 to 31.0).", "mean", said)[0] == [12]


def test_t_is_that_of_scipy():
    from scipy.special import stdtrit

    for df in (1, 2, 3, 8, 24, 99):
        for p in (0.95, 0.975, 0.995):
            assert t_quantile(p, df) == pytest.approx(stdtrit(df, p))


@pytest.mark.parametrize(
    ("percent", "size", "events", "shown", "is_doubted"),
    [
        ("24", "25", [6], "the only count that fits", False),
        ("24", "1200", [288], "any count from 282 to 294 fits", True),
        ("26", "25", [], "No count out of 25 is 26%", True),
    ],
)
def test_events_come_from_a_percentage_only_as_surely_as_it_allows(
    percent, size, events, shown, is_doubted
):
    sentence = f"Of those on treatment, {percent}% relapsed."
    numbers, reading = read(sentence, "events", {"percent": percent}, size=size)
    assert numbers == events
    assert any(shown in doubt for doubt in reading.doubts) == is_doubted
    assert not events or shown in reading.values["intervention_events"].derived


@given(st.integers(1, 5000), st.floats(0, 1), st.integers(0, 2))
def test_the_true_count_is_among_those_that_fit_its_percentage(size, share, decimals):
    count = round(share * size)
    percent = Printed(round(100 * count / size, decimals), 10.0**-decimals)
    assert count in counts_printed_as(percent, size)


@pytest.mark.parametrize(
    ("sentence", "summary", "said", "expected"),
    [
        ("At the end of the study, 19 were alive.", "events", {"without": "19"}, 6),
        ("The share who died was 0.24 in that group.", "events", {"proportion": "0.24"}, 6),
        ("No patient on zelvatrin died in the study.", "events", {"events": "0"}, 0),
        ("On zelvatrin the score fell by 2.5 points.", "mean", {"mean": "-2.5"}, -2.5),
    ],
)
def test_what_is_printed_in_other_words_is_shown_as_derived(sentence, summary, said, expected):
    numbers, reading = read(sentence, summary, said, value_type="change")
    assert numbers == [expected]
    assert reading.values[f"intervention_{summary}"].derived


def test_a_count_that_is_not_its_percentage_is_doubted():
    _, reading = read("In all, 6 patients (30%) died.", "events", {"events": "6", "percent": "30"})
    assert "6 of 25 is not the printed 30%" in reading.doubts[0]


@pytest.mark.parametrize(
    ("sentence", "summary", "legend"),
    [
        ("The stay in hospital was 5 (3) days.", "median", ""),
        ("The median stay in hospital was 5 (3) days.", "mean", ""),
        ("The stay in hospital was 5 (3) days.", "mean", "Data are medians (IQR) in all rows."),
    ],
)
def test_a_median_is_never_offered_as_a_mean(sentence, summary, legend):
    numbers, reading = read(sentence, summary, {"mean": "5", "sd": "3"}, legend=legend)
    assert numbers == [] and "median" in " ".join(reading.doubts)
    assert sentence in [each.text for each in reading.context]


@pytest.mark.parametrize(("events", "status"), [("12", "found"), ("31", "incomplete")])
def test_in_a_laid_out_table_only_the_quoted_line_counts(events, status):
    deaths = "│ Death, n (%)     12 (24.0)     20 (41.7)"
    heading = "│ Outcome          n = 50        n = 48"
    text = f"{PLACE}\n\n{heading}\n│ -------\n│ Rash     31    7\n{deaths}\n│ Itch     5     9"
    notes = outcome("events", deaths.lstrip("│ "), {"events": events}, {"events": "20"})
    reading = paper(text).reading([OutcomeNotes(**notes)])
    place = reading.values["comparator_group_size"].quotation
    assert (reading.status, text[place.start : place.end], place.columns) == (
        status,
        deaths,
        heading,
    )


def test_a_models_own_words_bring_in_no_figure():
    notes = OutcomeNotes(**NOTES["death"] | {"time": "84 days", "remark": "The RR is 0.58."})
    reading = paper(TRIAL).reading([notes])
    assert "time_point" not in reading.values and not reading.doubts
    field = FieldNotes(reported="yes", quote=PLACE, value="14 hospitals")
    assert paper(TRIAL).reading([field]).values == {}
    field = FieldNotes(reported="yes", quote=PLACE, value="12 hospitals")
    assert paper(TRIAL).reading([field]).values["value"].value == "12 hospitals"


@pytest.mark.parametrize(("doubted", "doubts"), [(1, []), (2, [READ_FROM_PICTURE])])
def test_a_value_has_its_page_and_says_if_that_is_in_doubt(doubted, doubts):
    pages = {"page_starts": {1: 0, 2: TRIAL.index("## Results")}, "doubt": READ_FROM_PICTURE}
    text = paper(TRIAL, **pages, page_doubts={doubted: READ_FROM_PICTURE})
    reading = text.reading([OutcomeNotes(**NOTES["death"])])
    assert (reading.values["comparator_events"].quotation.page, reading.doubts) == (2, doubts)


def test_a_value_from_a_passage_with_a_gap_says_so():
    _, reading = read("Of these, 6 died within \ufffd weeks of surgery.", "events", {"events": "6"})
    assert any("could not be read" in doubt for doubt in reading.doubts)


def test_not_reported_needs_the_whole_paper():
    assert paper(TRIAL).reading([NOT_REPORTED]).status == "not reported"
    assert (
        paper(TRIAL + "[unread: picture of a table]").reading([NOT_REPORTED]).status == "not found"
    )
    abstract = Document(id="a", found_in=[], title="A", text=PLACE, read="abstract")
    assert PaperText(abstract).reading([NOT_REPORTED]).status == "not found"


def test_a_group_size_from_another_part_is_used_and_doubted():
    sentence = "In all, 6 on zelvatrin and 300 on placebo died."
    counts = ({"events": n, "analysed": ""} for n in ("6", "300"))
    sizes = ({"analysed": n, "analysed_quote": SIZES} for n in ("25", "1200"))
    parts = [outcome("other", "", *sizes, reported="no"), outcome("events", sentence, *counts)]
    reading = paper(f"{SIZES}\n\n{sentence}").reading([OutcomeNotes(**each) for each in parts])
    assert (reading.status, reading.values["comparator_group_size"].value) == ("found", 1200)
    assert "another part" in reading.doubts[0]


def test_printed_counts_are_taken_over_those_from_another_parts_percentages():
    rough = outcome("events", DEATHS, {"percent": "24.0"}, {"percent": "41.7"})
    reading = paper(TRIAL).reading([OutcomeNotes(**rough), OutcomeNotes(**NOTES["death"])])
    assert not any(each.derived for each in reading.values.values())
