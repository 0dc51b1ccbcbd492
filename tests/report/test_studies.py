"""The table of studies and the plot of their effects, in each medium."""

from hypothesis import given
from hypothesis import strategies as st

from medmagi.report.exports import exported
from medmagi.report.plot import as_text, plots
from medmagi.results import Answer, Effect, Sentence, Study


def study(number, measure, estimate, low=None, high=None, outcome="pain"):
    effect = Effect(outcome=outcome, measure=measure, estimate=estimate, low=low, high=high)
    finding = Sentence(text=outcome, citations=[number])
    return Study(reference=number, bears="direct", finding=finding, effect=effect)


def test_ratios_share_a_log_axis_and_other_measures_keep_their_own():
    studies = [study(1, "RR", 0.5), study(2, "odds ratio", 2), study(3, "MD, days", -1, -2, 1)]
    ratios, days, share = plots([*studies, study(4, "sensitivity, %", 80)])
    assert round(ratios.no_effect - ratios.bars[0].at, 9) == round(
        ratios.bars[1].at - ratios.no_effect, 9
    )
    assert (days.bars[0].figures, share.no_effect) == ("MD, days -1 [-2, 1]", None)
    drawn = list(as_text(days))[1]
    assert drawn.index("─") < drawn.index("■") < drawn.index("┼")


@given(
    st.sampled_from(["HR", "difference"]), st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3)
)
def test_any_effect_lies_on_its_axis(measure, values):
    low, estimate, high = sorted(values)
    [plot] = plots([study(1, measure, estimate, low, high)])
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
