"""The summary of findings."""

from typing import get_args

import pytest

from medmagi.report import outline
from medmagi.report.exports import exported
from medmagi.results import Absolute, Shows
from tests.report.test_markdown import RENDERER
from tests.support.answers import (
    ABSTRACT,
    ANSWER,
    DIZZINESS,
    FALLS,
    FUNDED,
    FUNDING,
    MIGRAINE,
    ROW,
    TRIAL,
    changed,
    checked,
    printed,
)


def tables(answer):
    """Each as its rows, and each row as its cells' texts by their columns' names."""
    above = []
    for line in outline("ask", answer):
        if line.kind == "fold":
            break
        above += [line.rows] if line.rows else []
    return [
        [
            {
                name: [each.label or each.text for each in cell]
                for name, cell in zip(names, row, strict=True)
            }
            for row in rows
        ]
        for names, *rows in above
    ]


def test_a_row_has_its_finding_people_effect_absolute_effect_and_certainty():
    [[migraine, dizziness, _]] = tables(ANSWER)
    assert migraine == {
        "Outcome": ["Frequent migraine", "2 studies, 906 people"],
        "Finding": [MIGRAINE.finding.text],
        "Effect": ["RR 0.62 (0.49 to 0.79)"],
        "Absolute effect": [
            "114 fewer per 1,000 with zelvatrin (153 fewer to 63 fewer)",
            "NNT: 1 fewer for every 9 treated (7 to 16)",
            "Time span: 12 weeks. Baseline: 300 per 1,000 with placebo in",
        ],
        "Certainty": ["Moderate", "No second large trial confirms it."],
    }
    assert dizziness["Effect"] == ["RR 1.55 (0.90 to 2.67)"]
    assert dizziness["Absolute effect"] == [
        "27 more per 1,000 (4.9 fewer to 82 more)",
        "Time span: not given. Baseline: 49 per 1,000 with the control in",
    ]
    assert dizziness["Certainty"] == ["Very low"]
    assert "There were few events" in exported("ask", ANSWER, "md")
    shown = printed(ANSWER)
    assert f"{MIGRAINE.finding.text} [1]✓" in shown and "with placebo in [1]" in shown
    assert shown.count("a model's reading") == shown.count("arithmetic is medmagi's") == 1


@pytest.mark.parametrize(
    ("difference", "nnt", "said"),
    [
        (-0.3, 3334, ["0.3 fewer per 1,000", "NNT: 1 fewer for every 3,334 treated"]),
        (-0.0, 40_000, ["0 per 1,000", "NNT: 1 fewer for every 40,000 treated"]),
        (9.96, 101, ["10 more per 1,000", "NNT: 1 more for every 101 treated"]),
        (0, None, ["0 per 1,000"]),
    ],
)
def test_a_small_difference_keeps_its_size_and_direction(difference, nnt, said):
    absolute = Absolute(reference=1, baseline=1, baseline_from=2, difference=difference, nnt=nnt)
    [[row, _]] = tables(
        changed(outcomes=[MIGRAINE.model_copy(update={"absolute": absolute, "effects": []}), FALLS])
    )
    assert row["Absolute effect"][:-1] == said


def test_arms_stand_in_for_an_effect_that_is_not_printed():
    counted = MIGRAINE.effects[0].model_copy(update={"effect": None})
    row = MIGRAINE.model_copy(update={"effects": [counted], "absolute": None})
    [[shown, _]] = tables(changed(outcomes=[row, FALLS]))
    assert shown["Effect"] == ["zelvatrin: 76/406; placebo: 122/406; 12 weeks"]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_uncertain_not_reported_and_not_studied_read_differently(language):
    rows = [DIZZINESS.model_copy(update={"shows": shows}) for shows in get_args(Shows)]
    [table] = tables(changed(outcomes=rows, language=language))
    # A difference, or none, is the finding's to say.
    *told, uncertain, unreported, unstudied = (next(iter(row.values()))[1] for row in table)
    assert len({*told, uncertain, unreported, unstudied}) == 4


def test_not_reported_is_said_only_of_what_was_read():
    assert "Falls · Not reported in [1] · Not in the abstract of [2]\n" in printed(ANSWER)
    partly = [
        TRIAL.model_copy(update={"read": "parts"}),
        ABSTRACT.model_copy(update={"read": None}),
    ]
    assert "Falls · Not in what was read of [1][2]\n" in printed(changed(references=partly))


def test_facts_stand_with_their_passages_and_no_empty_column():
    dose = FUNDING.model_copy(update={"name": "Dose", "finding": checked("It is 5 mg.", ROW)})
    answer = changed(outcomes=[FUNDING, dose, FALLS], certainty=None)
    [[funding, dose, _]] = tables(answer)
    assert funding == {
        "Point": ["Funding"],
        "Finding": ["Acme paid for it."],
        "Passage": [f"“{FUNDED}”"],
    }
    assert dose["Passage"] == ["“Who: Adults; Dose: 5 mg daily”"]
    assert "Certainty" not in printed(answer)


def test_options_are_compared_outcome_by_outcome():
    rows = [
        row.model_copy(update={"comparison": f"{drug} or placebo"})
        for drug in ("Zelvatrin", "Peltrix")
        for row in (MIGRAINE, DIZZINESS)
    ]
    [table] = tables(changed(outcomes=rows))
    assert [(row["Outcome"][0][0], row["Comparison"][0][0]) for row in table] == [
        *(("F", "Z"), ("F", "P"), ("D", "Z"), ("D", "P"))
    ]


def test_a_lone_outcome_makes_no_table_and_adds_only_its_figures():
    answer = changed(outcomes=[DIZZINESS], certainty=DIZZINESS.certainty)
    shown = printed(answer)
    assert tables(answer) == [] and "■" not in shown and DIZZINESS.finding.text not in shown
    assert "27 more per 1,000" in shown and shown.count("There were few events") == 1
    assert "Certainty: very low · The answer is uncertain\n" in shown
    assert DIZZINESS.finding.text in exported("ask", answer, "md")


def test_one_certainty_is_given_as_that_of_all_only_when_it_is():
    assert "Certainty: moderate\n" in printed(changed(outcomes=[MIGRAINE, MIGRAINE]))
    assert "Certainty: very low to moderate by outcome\n" in printed(changed(certainty=None))


def test_where_the_bottom_line_rests_on_several_certainties_each_is_named():
    rows = [row.model_copy(update={"is_main": True}) for row in (MIGRAINE, DIZZINESS)]
    shown = printed(changed(outcomes=rows, certainty=DIZZINESS.certainty))
    assert "  Certainty: moderate for Frequent migraine; very low for Dizziness\n" in shown
    assert "There were few events" in shown


def test_an_nnt_says_when_its_interval_includes_no_difference():
    row = DIZZINESS.model_copy(update={"shows": "no difference"})
    nnt = "NNT: 1 more for every 37 treated (the interval includes no difference)"
    assert nnt in printed(changed(outcomes=[row]))


def test_one_arm_is_not_shown_without_the_other():
    treated, control = MIGRAINE.effects[0].arms
    arms = [treated.model_copy(update={"events": None}), control]
    half = MIGRAINE.effects[0].model_copy(update={"effect": None, "arms": arms})
    row = MIGRAINE.model_copy(update={"effects": [half], "absolute": None})
    assert "122/406" not in printed(changed(outcomes=[row]))


def test_markdown_has_a_real_table():
    html = RENDERER.render(exported("ask", ANSWER, "md").split("## Effects")[0])
    assert html.count("<tr>") == 4 and html.count("<td>") == 15


def test_past_two_main_outcomes_the_status_gives_only_the_range():
    rows = [row.model_copy(update={"is_main": True}) for row in (MIGRAINE, DIZZINESS, MIGRAINE)]
    shown = printed(changed(outcomes=rows, certainty=DIZZINESS.certainty))
    assert "  Certainty: very low to moderate by outcome\n" in shown


def test_a_paper_that_was_asked_about_is_not_called_old():
    old = [each.model_copy(update={"year": 2001}) for each in ANSWER.references]
    in_hand = ANSWER.plan.model_copy(update={"points": ["funding"]})
    assert "newest source" in printed(changed(references=old))
    assert "newest source" not in printed(changed(references=old, plan=in_hand))
