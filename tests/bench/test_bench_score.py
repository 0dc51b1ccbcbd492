"""`bench score` and `bench compare`."""

import pytest

from medmagi.bench.scorer import ScoredAnswer
from medmagi.bench.scoring.metrics import Series, paired_tests
from tests.support.exams import questions_of, write_lines, write_suite

# Questions right, required points and general points, for 2018 to 2022.
PUBLISHED = {
    "gpt4": "302/161+221 304/170+215 306/168+219 308/173+225 314/164+228",
    "chatgpt": "208/123+143 205/100+150 212/118+148 225/143+154 230/124+163",
    "chatgpt-en": "221/123+158 219/117+157 207/116+147 229/122+167 258/140+187",
    "gpt3": "161/105+104 166/93+117 160/97+111 157/94+109 163/106+111",
    "student-majority": "374/196+276 372/196+274 373/195+276 377/200+277 384/195+287",
}
CONTRAINDICATED = {
    "gpt4": [1, 1, 0, 0, 1],
    "chatgpt": [4, 5, 3, 4, 3],
    "chatgpt-en": [6, 3, 2, 2, 2],
    "gpt3": [10, 5, 4, 3, 6],
    "student-majority": [1, 0, 0, 0, 0],
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_table(bench, igakuqa, name):
    groups = bench("score", igakuqa, "--recorded", name, "--strict", "--json").json["groups"]
    cells = [f"{g['correct']}/{g['required']['points']}+{g['general']['points']}" for g in groups]
    assert " ".join(cells) == PUBLISHED[name]
    assert [g["name"] for g in groups] == ["2018", "2019", "2020", "2021", "2022"]
    assert all(g["points"] == g["required"]["points"] + g["general"]["points"] for g in groups)
    assert [g["max_points"] for g in groups] == [499, 496, 496, 500, 494]
    assert [g["contraindicated"] for g in groups] == CONTRAINDICATED[name]
    assert {g["passed"] for g in groups} == {name in ("gpt4", "student-majority")}


def test_each_item_has_its_own_rule(bench, igakuqa):
    problems = {problem.id: problem for _, problem in questions_of(igakuqa)}
    assert sum((p.select or 1) > 1 for p in problems.values()) == 298
    assert sum(len(p.choices) > 5 for p in problems.values()) == 4
    assert sum(p.form == "number" for p in problems.values()) == 12
    assert [sum(p.points == n for p in problems.values()) for n in (0, 3)] == [11, 248]
    assert problems["112B30"].gold == ["a", "d"] and not problems["112B30"].is_right("a,d")
    assert problems["116F74"].gold == ["0.4"] == [problems["116F74"].read_bare("04")]
    assert problems["114F75"].gold == ["1130", "130"] and problems["113F84"].gold == ["7.2"]
    assert problems["116A71"].is_right(None)
    score = bench("score", igakuqa, "--recorded", "gpt4", "--text-only", "--json").json
    assert score["total"] == 1471 and "529 with an image" in score["conditions"][0]
    assert {group["passed"] for group in score["groups"]} == {None}


def test_case_text_is_given_only_on_request(igakuqa):
    plain, given = questions_of(igakuqa, years=["116"]), questions_of(igakuqa, case_text=True)
    assert len(plain) == 400 and not any(problem.context for _, problem in plain)
    cases = {problem.id: problem.context for _, problem in given if problem.context}
    assert len(cases) == 150 and "116B50" not in cases
    assert (
        cases["116B41"].startswith("次の文を読み") and "行うべきことは何か" not in cases["116B41"]
    )
    assert "--case-text" in given.conditions()[-1]


def test_maybe_is_a_label_and_the_conclusion_is_never_read(bench, shared, tmp_path):
    suite = shared / "data" / "pubmedqa"
    write_lines(
        tmp_path / "yes.jsonl", ({"id": p.id, "answer": "yes"} for _, p in questions_of(suite))
    )
    score = bench("score", suite, "--recorded", "yes.jsonl", "--json").json
    assert (score["correct"], score["total"], round(score["macro_f1"], 3)) == (276, 500, 0.237)
    people = bench("score", suite, "--recorded", "reasoning_required_pred", "--json").json
    assert people["accuracy"] == 0.78


def test_replies_are_read_again_with_no_call(bench, tmp_path):
    suite = write_suite(tmp_path / "s", 4)
    replies = [
        {"answer": "d", "raw": "A 70-year-old would get (d). Final answer: **a**"},
        {"answer": "c", "raw": "Cannot be determined"},
        {"answer": "a", "raw": "Thinking about", "raw_truncated": True},
        {"answer": "ERROR"},
    ]
    write_lines(suite / "answers/m.jsonl", ({"id": f"q{n}", **r} for n, r in enumerate(replies)))
    counts = bench("score", suite, "--recorded", "m", "--reparse", "--json").json["counts"]
    assert {k: n for k, n in counts.items() if n} == {"right": 2, "unreadable": 1, "failed": 1}
    assert bench("score", suite, "--recorded", "m", "--json").json["counts"]["wrong"] == 2


def test_noise_is_not_a_win(bench, tmp_path):
    suite = write_suite(
        tmp_path / "s",
        20,
        panel=lambda n: "b" if n < 2 else "a",
        single=lambda n: "b" if 2 <= n < 8 else "a",
        perfect=lambda _: "a",
    )
    compared = bench("compare", suite, "panel", "single")
    said = " ".join(compared.out.split())
    assert (
        "no difference shown. Questions that only the first got right: 6; only the second: 2"
        in said
    )
    assert "p = 0.289" in said
    assert (
        "20/20 = 100.0% (95% CI 83.9-100.0)" in bench("score", suite, "--recorded", "perfect").out
    )


def test_many_pairs_are_adjusted():
    def series(name, missed):
        marks = ("wrong" if n in missed else "right" for n in range(50))
        return Series(name, "seat", (ScoredAnswer("a", mark) for mark in marks))

    near = series("a", ()), series("b", range(6))
    none = series("a", range(3)), series("c", range(3, 6))
    assert paired_tests([near])[0].better == "a"
    assert [(p.adjusted_p, p.better) for p in paired_tests([near, none])] == [
        (0.0625, None),
        (1, None),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "nowhere", "--recorded", "x"], "no file or folder"),
        (["score", "s"], "one of x"),
        (["score", "s", "--recorded", "gpt"], "Choose from: x"),
        (["score", "s", "--recorded", "x", "--years", "2019"], "no year 2019"),
        (["score", "s", "--recorded", "x", "--strict", "--reparse"], "Choose one"),
        (["score", "s", "--recorded", "x", "--html", "s/questions.jsonl"], "already exists"),
        (["score", "abc123"], "No run has the id"),
        (["score", "s/answers", "--recorded", "x"], "holds no suite"),
        (["compare", "s", "x"], "two or more"),
        (["compare", "x", "y"], "--suite"),
        (["advise", "s"], "needs 10 questions"),
    ],
)
def test_bad_input(bench, tmp_path, arguments, cause):
    write_suite(tmp_path / "s", 5, x=lambda _: "a")
    refused = bench(*arguments)
    assert refused.code == 2 and cause in refused.err


def test_the_page_names_a_pass_mark_only_where_it_draws_one(bench, igakuqa, tmp_path):
    for questions, drawn in (("--all", True), ("--text-only", False)):
        bench("score", igakuqa, "--recorded=gpt4", "--years=2022", questions, "--html=page.html")
        assert ("against the pass mark" in (tmp_path / "page.html").read_text()) == drawn
