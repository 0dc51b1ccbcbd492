"""Plots by outcome, and the effects of a stored answer that has studies and no outcomes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.report import outline
from medmagi.report.exports import exported
from medmagi.report.plot import as_text
from medmagi.results import Answer, Effect, Sentence, Study
from tests.report.test_markdown import RENDERER
from tests.support.answers import ANSWER


def study(number, measure, estimate, low=None, high=None, outcome="pain", kind="ratio"):
    figures = {"estimate": estimate, "low": low, "high": high}
    effect = Effect(outcome=outcome, measure=measure, kind=kind, **figures)
    finding = Sentence(text=outcome, citations=[number])
    return Study(reference=number, bears="direct", finding=finding, effect=effect)


def stored(studies):
    return Answer(question="?", sections=[], references=[], studies=studies)


def plots(studies):
    return [line.plot for line in outline("ask", stored(studies)) if line.plot]


def test_ratios_share_a_log_axis_and_a_difference_has_its_own():
    differences = [study(n, "Mean difference", -1, -2, 1, kind="difference") for n in (3, 4)]
    ratios, days = plots([study(1, "RR", 0.5), study(2, "odds ratio", 2), *differences])
    assert round(ratios.no_effect - ratios.bars[0].at, 9) == round(
        ratios.bars[1].at - ratios.no_effect, 9
    )
    assert days.bars[0].figures == "Mean difference -1 (-2 to 1)"
    drawn = next(as_text(days))
    assert drawn.index("─") < drawn.index("■") < drawn.index("┼")


def test_an_outcome_is_plotted_only_with_two_effects_and_never_beside_another():
    studies = [study(1, "RR", 0.5), study(2, "RR", 2, outcome="falls"), study(3, "RR", 0.7)]
    [pain] = plots(studies)
    assert [bar.reference for bar in pain.bars] == [1, 3]
    assert "**falls** RR 2" in exported("ask", stored(studies), "md")
    [migraine] = [line.plot for line in outline("ask", ANSWER) if line.plot]
    assert [(bar.reference, bar.note) for bar in migraine.bars] == [(1, "12 weeks"), (2, "")]


@pytest.mark.parametrize("measure", ["relative risk reduction, %", "相対リスク減少率", "RR"])
def test_an_effect_of_no_known_kind_is_in_the_table_and_is_not_drawn(measure):
    page = exported("ask", stored([study(n, measure, 25, kind="other") for n in (1, 2)]), "html")
    assert f"<b>pain</b> {measure} 25" in page and "<circle" not in page


@given(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3))
def test_any_effect_lies_on_its_axis(values):
    low, estimate, high = sorted(values)
    kind = "ratio" if low > 0 else "difference"
    [plot] = plots([study(n, "m", estimate, low, high, kind=kind) for n in (1, 2)])
    assert 0 <= plot.bars[0].low <= plot.bars[0].at <= plot.bars[0].high <= 1
    assert "■" in next(as_text(plot))


def test_a_models_words_stay_text_in_the_table_and_the_plot():
    hostile = "<img src=x> | ![a](http://127.0.0.1/)\n```\x1b[31m"
    answer = stored([study(n, f"RR {hostile}", 2, outcome=hostile) for n in (1, 2)])
    page, notes = (exported("ask", answer, format) for format in ("html", "md"))
    assert "<img" not in page and "<table" in page and "<circle" in page
    assert "\x1b" not in page + notes
    rendered = RENDERER.render(notes)
    assert "<img" not in rendered and rendered.count("<table>") == rendered.count("<pre>") == 1
