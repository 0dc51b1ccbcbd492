import json
import random
import re
from math import log
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest

import medmagi
from medmagi import InputError
from medmagi.files.tables.frames import table_of
from medmagi.report import outline
from medmagi.report.forest import forest_plot
from medmagi.review.pooling.analysis import pool_table
from medmagi.review.pooling.columns import FOR_EVENTS, FOR_MEANS

EXAMPLE = Path(__file__).parents[2] / "examples/trials.csv"
SVG = "{http://www.w3.org/2000/svg}"


def row(study, *numbers, **more):
    names = FOR_EVENTS if len(numbers) == 4 else FOR_MEANS
    return {"study": study, **dict(zip(names, numbers, strict=True)), **more}


def pool(rows, measure="RR", method="IV"):
    return pool_table(table_of(rows), measure, method)


ABE, BRANDT = row("Abe 2016", 10, 100, 20, 100), row("Brandt 2018", 30, 1200, 45, 1100)


def test_published_meta_analyses_are_reproduced_to_their_printed_precision(shared):
    lines = (shared / "data/synthesis/pooling.jsonl").read_text("utf-8").splitlines()
    assert len(lines) >= 7
    for case in map(json.loads, lines):
        rows = [{"study": f"Study {n}", **study} for n, study in enumerate(case["studies"])]
        [outcome] = pool(rows, case["measure"], case["method"]).outcomes
        found = outcome.pooled.model_dump()
        if case["measure"] in ("RR", "OR"):
            found |= {name: log(found[name]) for name in ("estimate", "low", "high")}
        assert len(outcome.studies) == found["k"]
        for name, printed in case["printed"].items():
            if printed is not None:
                decimals = len(str(printed).partition(".")[2])
                assert round(found[name], decimals) == float(printed), (case["id"], name)


def test_a_ratio_is_given_as_a_ratio_and_as_people_per_thousand():
    [outcome] = pool([ABE]).outcomes
    assert (outcome.pooled.estimate, outcome.pooled.low, outcome.pooled.high) == pytest.approx(
        (0.5, 0.2466, 1.0136), abs=1e-4
    )
    for measure in ("RR", "OR", "RD"):
        absolute = pool([ABE], measure).outcomes[0].absolute
        assert (absolute.baseline, absolute.difference) == pytest.approx((200, -100))


@pytest.mark.parametrize("measure", ["RR", "OR", "RD"])
@pytest.mark.parametrize("numbers", [(9, 10, 7, 10), (1, 10, 1, 10)])
def test_no_more_than_everyone_and_no_fewer_than_no_one_has_the_event(measure, numbers):
    absolute = pool([row("Abe", *numbers)], measure).outcomes[0].absolute
    assert 0 <= absolute.baseline + absolute.low < absolute.baseline + absolute.high <= 1000


def test_a_table_of_numbers_alone_names_its_studies_by_row():
    bare = [{name: each[name] for name in FOR_EVENTS} for each in (ABE, BRANDT)]
    assert [each.study for each in pool(bare).outcomes[0].studies] == ["Row 1", "Row 2"]
    with pytest.raises(InputError, match="no study column"):
        pool([each | {"who": "Abe"} for each in bare])


def test_no_ratio_is_applied_to_a_baseline_of_nothing():
    assert pool([row("Abe", 3, 50, 0, 50)]).outcomes[0].absolute is None


@pytest.mark.parametrize(
    "text",
    [
        "Trial data\n\nStudy;Treatment Events;Treatment N;Control Events;Control N\n"
        "Abe 2016;10;100;20;100\n;;;;\nBrandt 2018;30,0;1 200;45;1100\n",
        'author,year,event.e,n.e,event.c,n.c\nAbe,2016,10,100,20,100\nBrandt,2018,30,"1,200",45,1100',
        "研究\t介入群イベント数\t介入群人数\t対照群イベント数\t対照群人数\n"
        "Abe 2016\t１０\t１００\t20\t100\nBrandt 2018\t30\t1200\t45\t1100\n",
        "study,ai,n1i,ci,n2i\nAbe 2016,10,100,20,100\nBrandt 2018,30,1200,45,1100\n"
        "Total (95% CI),40,1300,65,1200",
        json.dumps([ABE, BRANDT], indent=1),
        json.dumps({"studies": [ABE, BRANDT]}),
        f"{json.dumps(ABE)}\n{json.dumps(BRANDT)}",
    ],
    ids=["semicolons", "meta", "japanese", "with a total", "json", "json object", "json lines"],
)
def test_a_table_is_read_as_people_save_it(tmp_path, text):
    path = tmp_path / ("trials.json" if text[0] in "[{" else "trials.csv")
    path.write_text(text, "utf-8")
    [outcome] = medmagi.pool(path, "rr", "iv").outcomes
    assert [study.study for study in outcome.studies] == ["Abe 2016", "Brandt 2018"]
    assert outcome.pooled == pool([ABE, BRANDT]).outcomes[0].pooled


def test_a_workbook_says_which_sheet_was_pooled(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Deaths")
    for cells in (ABE, ABE.values()):
        sheet.append(list(cells))
    book.save(tmp_path / "trials.xlsx")
    result = medmagi.pool(tmp_path / "trials.xlsx", "RR")
    assert result.outcomes[0].pooled.estimate == pytest.approx(0.5)
    assert result.notes == ["Only the sheet 'Deaths' was pooled."]


@pytest.mark.parametrize(("sd", "mean"), [("2,5", 1.125), ("2.5", 1125)])
def test_the_other_cells_show_what_a_comma_means(sd, mean):
    [outcome] = pool([row("Abe", "1,125", sd, 10, 0, 1, 10)], "MD").outcomes
    assert outcome.pooled.estimate == pytest.approx(mean)


def test_a_number_is_read_rightly_or_refused_however_it_is_spelled():
    rng, read = random.Random(1), 0
    for _ in range(150):
        value = round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 7), rng.randint(1, 4))
        thousands, point = rng.choice([("", "."), ("", ","), (",", "."), (" ", ","), (" ", ".")])
        text = f"{value:,}".translate({44: thousands, 46: point, 45: rng.choice("-−－")})
        try:
            [outcome] = pool([row("Abe", text, 1, 10, 0, 1, 10)], "MD").outcomes
        except InputError:
            continue
        read += 1
        assert outcome.studies[0].numbers["intervention_mean"] == value, text
    assert read > 130


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ((101, 100, 5, 100), "intervention_events is 101, in a group of 100"),
        ((1, 100, -5, 100), "comparator_events is -5"),
        ((0, 0, 5, 100), "intervention_group_size is 0"),
        ((12.5, 100, 5, 100), "must be whole"),
        (("12%", 100, 5, 100), "Put one number"),
        (("1²", 100, 5, 100), "Put one number"),
        (("inf", 100, 5, 100), "Put one number"),
        ((1, "1.000", 5, 100), "thousands or decimals"),
        ((1, 1e300, 5, 100), "out of range"),
        (("3,250", 1, 10, 1, 1, 10), "thousands or decimals"),
        (("3.250", "1,5", 10, 1, 1, 10), "thousands or decimals"),
        ((1, -2, 10, 1, 1, 10), "intervention_standard_deviation is -2"),
        ((1, 2, 1, 1, 1, 10), "cannot be below 2"),
    ],
)
def test_an_impossible_number_is_refused_with_its_row(numbers, cause):
    first, measure = (ABE, "RR") if len(numbers) == 4 else (row("Abe", 1, 1, 9, 2, 1, 9), "MD")
    with pytest.raises(InputError, match=rf"row 2 \(Costa\): .*{re.escape(cause)}"):
        pool([first, row("Costa", *numbers)], measure)


@pytest.mark.parametrize(
    ("rows", "measure", "method", "cause"),
    [
        ([ABE, BRANDT | {"study": "ABE, 2016"}], "RR", "IV", "row 2 .*Row 1 has this study"),
        ([ABE | {"outcome": "Death"}, BRANDT], "RR", "IV", "row 2 .*names no outcome"),
        ([ABE, BRANDT | {"study": ""}], "RR", "IV", "row 2 .*names no study"),
        ([ABE], "MD", "IV", "no intervention_mean column"),
        ([ABE], "HR", "IV", "none of RR, OR, RD, MD, SMD"),
        ([ABE], "MD", "MH", "MH pools counts"),
        (
            [{"study": "Abe", "ai": 1, "treatment n": 1, "treatment total": 9, "ci": 2, "n2i": 9}],
            "RR",
            "IV",
            "each of these could be intervention_group_size",
        ),
        (
            [row(kind, 1, 1, 9, 2, 1, 9, value_type=kind) for kind in ("final", "change")],
            "SMD",
            "IV",
            "row 2 .*cannot mix",
        ),
    ],
)
def test_a_table_that_would_need_a_guess_is_refused(rows, measure, method, cause):
    with pytest.raises(InputError, match=cause):
        pool(rows, measure, method)


def test_unconfirmed_and_incomplete_rows_are_left_out_and_named():
    marks = {"Abe": "Yes", "Brandt": "", "Costa": "no", "Diallo": "not yet", "Evans": True}
    rows = [row(study, len(study), 50, 9, 50, confirmed=mark) for study, mark in marks.items()]
    result = pool([*rows, row("Fujita", "NR", 50, None, 50, confirmed="x")])
    assert [study.study for study in result.outcomes[0].studies] == ["Abe", "Evans"]
    assert [(each.row, each.study) for each in result.left_out] == [
        (2, "Brandt"), (3, "Costa"), (4, "Diallo"), (6, "Fujita"),
    ]  # fmt: skip
    assert result.left_out[-1].reason == "no number for intervention_events, comparator_events"


def test_outcomes_are_pooled_apart_whatever_their_case():
    names = [(ABE, "HbA1c <7"), (ABE, "HbA1c >7"), (BRANDT, "hba1c  <7.")]
    outcomes = pool([study | {"outcome": name} for study, name in names]).outcomes
    assert [(each.name, each.pooled.k) for each in outcomes] == [("HbA1c <7", 2), ("HbA1c >7", 1)]


def test_what_was_done_with_zeros_is_said_by_name():
    rows = [ABE, row("Costa", 0, 24, 4, 25), row("Diallo", 0, 30, 0, 30)]
    result = pool(rows)
    assert result.outcomes[0].notes == [
        "Has a zero cell, so 0.5 was added to each cell: Costa.",
        "No weight, as neither arm had an event: Diallo.",
    ]
    assert [study.study for study in result.outcomes[0].not_estimable] == ["Diallo"]
    assert "0.5 was added" in result.methods and "no events in either arm" in result.methods
    assert "0.5" not in pool([ABE, BRANDT]).methods
    assert pool(rows, "RD").outcomes[0].pooled.k == 3


def test_rows_that_may_hold_the_same_people_are_pointed_out():
    rows = [ABE, ABE | {"study": "Abe 2017"}, row("Allen", 20, 200, 40, 200)]
    same, total = pool(rows).outcomes[0].notes
    assert same.endswith("one trial: Abe 2016, Abe 2017.")
    assert total.startswith("The counts of Allen are those of the other rows together")


def test_differing_time_points_and_units_are_pointed_out():
    rows = [
        row("Abe", 5, 1, 20, 6, 1, 20, time_point="6 weeks", unit="mmol/L"),
        row("Brandt", 90, 18, 30, 99, 18, 30, time_point="1 year", unit="mg/dL"),
    ]
    times, units = pool(rows, "MD").outcomes[0].notes
    assert "6 weeks, 1 year" in times and "mmol/L, mg/dL" in units
    assert pool(rows, "SMD").outcomes[0].notes == [times]


def test_the_plot_puts_each_effect_at_its_place_on_the_axis():
    rows = [row("Half", 100, 1000, 200, 1000), row("Wide", 0, 20, 1, 20)]
    svg = ElementTree.fromstring(forest_plot(pool(rows)))
    ticks = {text.text: float(text.get("x")) for text in svg.iter(f"{SVG}text")}
    _, heavy, light = svg.iter(f"{SVG}rect")
    assert float(heavy.get("x")) + float(heavy.get("width")) / 2 == pytest.approx(
        ticks["0.5"], abs=0.05
    )
    assert float(light.get("width")) < float(heavy.get("width"))
    arrows = [path for path in svg.iter(f"{SVG}path") if "-3.5v7" in path.get("d")]
    assert [float(path.get("d")[1:].split()[0]) for path in arrows] == [ticks["0.1"]]


def test_any_sound_table_gives_a_report_and_a_plot_that_keeps_names_as_text():
    rng = random.Random(2)
    for _ in range(60):
        measure = rng.choice(["RR", "OR", "RD", "MD", "SMD"])
        unit, rows = 10.0 ** rng.randint(-6, 6), []
        for n in range(rng.randint(1, 4)):
            size = rng.choice([2, 30, 10**7])
            means = (rng.randint(-9, 9) * unit, rng.randint(0, 2) * unit, size, 0, unit, 5)
            events = (rng.choice([0, 1, size]), size, rng.choice([0, 1, 5]), 5)
            rows.append(row(f"<b>山田\x0b&{n}", *(means if "MD" in measure else events)))
        result = pool(rows, measure, rng.choice(["DL", "REML", "IV" if "MD" in measure else "MH"]))
        assert outline("pool", result)
        svg = ElementTree.fromstring(forest_plot(result))
        texts = list(svg.iter(f"{SVG}text"))
        assert "<b>山田 &0" in [text.text for text in texts]
        assert all(0 < float(text.get("x")) < float(svg.get("width")) for text in texts)


def test_the_plot_counts_only_the_rows_that_its_own_outcomes_lack():
    lacking = [row("Costa", None, 9, None, 9, outcome=name) for name in ("DEATH", "Pain")]
    assert "left out: 1<" in forest_plot(pool([ABE | {"outcome": "Death"}, *lacking]))


def test_a_plot_replaces_no_file_of_the_users(tmp_path):
    (plot := tmp_path / "forest.svg").write_text("mine")
    medmagi.pool([ABE], "RR", plot=plot, language="ja")
    assert "リスク比" in plot.read_text("utf-8")
    assert (tmp_path / "forest-earlier-1.svg").read_text() == "mine"
    with pytest.raises(InputError, match=r"ends in \.svg"):
        medmagi.pool([ABE], "RR", plot=tmp_path / "forest.png")


def test_the_command_exits_with_0_for_a_result_1_for_none_and_2_for_bad_input(cli, tmp_path):
    done = cli("pool", EXAMPLE, "--measure", "OR", "--method", "MH", "--json")
    assert (done.code, [each["pooled"]["k"] for each in done.json["outcomes"]]) == (0, [5, 3])
    (path := tmp_path / "new.json").write_text(json.dumps([ABE | {"confirmed": ""}]))
    none = cli("pool", path, "--measure", "RR", "--plot", tmp_path / "forest.svg")
    assert none.code == 1 and "Abe 2016: not confirmed" in none.out
    assert not (tmp_path / "forest.svg").exists()
    assert cli("pool", tmp_path / "missing.csv", "--measure", "RR").code == 2
