"""The table of studies and the plot of their effects, in each medium."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.report.exports import exported
from medmagi.report.plot import as_text, plots
from medmagi.results import Answer, Effect, Sentence, Study


def study(number, measure, estimate, low=None, high=None, outcome="pain", kind="ratio"):
    figures = {"estimate": estimate, "low": low, "high": high}
    effect = Effect(outcome=outcome, measure=measure, kind=kind, **figures)
    finding = Sentence(text=outcome, citations=[number])
    return Study(reference=number, bears="direct", finding=finding, effect=effect)


def test_ratios_share_a_log_axis_and_a_difference_has_its_own():
    difference = study(3, "Mean difference, normalised ratio", -1, -2, 1, kind="difference")
    ratios, days = plots([study(1, "RR", 0.5), study(2, "odds ratio", 2), difference])
    assert round(ratios.no_effect - ratios.bars[0].at, 9) == round(
        ratios.bars[1].at - ratios.no_effect, 9
    )
    assert days.bars[0].figures == "Mean difference, normalised ratio -1 [-2, 1]"
    drawn = list(as_text(days))[1]
    assert drawn.index("─") < drawn.index("■") < drawn.index("┼")


@pytest.mark.parametrize("measure", ["relative risk reduction, %", "相対リスク減少率", "RR"])
def test_an_effect_of_no_known_kind_is_in_the_table_and_is_not_drawn(measure):
    studies = [study(1, measure, 25, kind="other")]
    page = exported(
        "ask", Answer(question="?", sections=[], references=[], studies=studies), "html"
    )
    assert f"pain: {measure} 25" in page and "<circle" not in page


@given(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3))
def test_any_effect_lies_on_its_axis(values):
    low, estimate, high = sorted(values)
    [plot] = plots([study(1, "m", estimate, low, high, kind="ratio" if low > 0 else "difference")])
    assert 0 <= plot.bars[0].low <= plot.bars[0].at <= plot.bars[0].high <= 1
    assert "■" in list(as_text(plot))[1]


def test_a_models_words_stay_text_in_the_table_and_the_plot():
    hostile = "<img src=x> | ![a](http://127.0.0.1/)\n```\x1b[31m"
    answer = Answer(
        question="?",
        sections=[],
        references=[],
        studies=[study(1, f"RR {hostile}", 2, outcome=hostile)],
    )
    page, notes = (exported("ask", answer, format) for format in ("html", "md"))
    assert "<img" not in page and "<table" in page and "<circle" in page
    assert "\x1b" not in page + notes
    assert all(
        line.startswith("    ") or "\\<img" in line for line in notes.splitlines() if "img" in line
    )
