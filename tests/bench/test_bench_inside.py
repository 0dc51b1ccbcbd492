"""Looking inside a run: what debate changed, the export, Python, notebooks and own columns."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.bench.problems import Problem
from medmagi.bench.scorer import Scorer, Transcript
from medmagi.bench.scoring.metrics import score_of
from medmagi.evidence.library.index import LibraryIndex
from medmagi.panel import Member, Rules
from tests.support.exams import is_debate, number_in, questions_of, seated, write_lines, write_suite
from tests.support.screening import save, written

# For each question: x and y in round 1, then in round 2. The key is a, and ? is unreadable.
SCRIPT = ["aa", "ba aa", "ab bb", "ab aa", "ba ba", "a? a?", "?a aa", "?a ?a"]


def scripted(request):
    answer = SCRIPT[number_in(request)].split()[is_debate(request)][request.model == "y"]
    return "Hard to say." if answer == "?" else f"=1+1 <b>{request.model}</b>\nAnswer: {answer}"


@pytest.fixture
def panel(serve_model, tmp_path):
    server = serve_model(scripted)
    options = {"models": server.models("x", "y"), "rounds": 2, "fallback": "x"}
    return write_suite(tmp_path / "s", len(SCRIPT)), options, server


def test_changes_of_mind_are_kept_apart_from_failed_seats(panel, bench):
    suite, options, _ = panel
    score = medmagi.bench_run(suite, **options)
    (turns,) = score.turns
    counts = {"unchanged": 4, "wrong_to_right": 1, "right_to_wrong": 1, "failed_seat_gain": 1}
    assert {turn: n for turn, n in turns.counts.items() if n} == counts
    assert turns.seats["x"] == {"wrong_to_right": 1, "right_to_wrong": 1}
    assert score.with_unreadable == {"fallback": 1, "no_quorum": 1, "unanimous": 1}
    assert {row.name: row.correct for row in score.rows}["After round 1"] == 4
    said = bench("score", score.run_id).out
    assert "held no answer: 3. The fallback seat decided 1" in said and "starting point" in said
    assert medmagi.bench_compare(score, f"{score.run_id}:y").turns[0].counts == turns.counts


@pytest.mark.slow
@given(
    st.lists(
        st.lists(st.tuples(*[st.sampled_from(["a", "b", "c", None])] * 3), min_size=1, max_size=3),
        min_size=1,
    ),
    st.sampled_from([None, "0"]),
)
def test_the_turns_add_up_to_the_change_in_score(questions, fallback):
    def ballot(seat, answer):
        failure = None if answer else "unreadable"
        return medmagi.Ballot(seat=str(seat), model="m", answer=answer, failure=failure)

    problem = Problem(id="1", text="?", gold=["a"])
    transcripts = [
        Transcript(
            problem=problem, rounds=[[ballot(*each) for each in enumerate(r)] for r in rounds]
        )
        for rounds in questions
    ]
    scorer = Scorer([Member(str(seat), "m") for seat in range(3)], Rules(3, fallback))
    score = score_of(transcripts, scorer, "s")
    counts = score.turns[0].counts if score.turns else {}
    gained = sum(counts.get(t, 0) for t in ("wrong_to_right", "tie_to_right", "failed_seat_gain"))
    lost = sum(counts.get(t, 0) for t in ("right_to_wrong", "right_to_tie", "failed_seat_loss"))
    assert score.correct - sum(scorer.after(s, 1).right for s in transcripts) == gained - lost
    assert sum(counts.values()) == sum(len(rounds) > 1 for rounds in questions)


def test_only_the_questions_that_debate_changed(panel, bench):
    suite, options, _ = panel
    run_id = medmagi.bench_run(suite, **options).run_id
    ran = bench("score", run_id, "--changed", "--html", "c.html")
    assert "q2: right to wrong" in ran.out and "y, round 2: b" in ran.out and "q3" not in ran.out
    page = Path("c.html").read_text()
    assert "95% CI" not in ran.out + page and page.count("<details") == 3
    bench("score", run_id, "--html", "all.html")
    assert Path("all.html").read_text().count(' changed">') == 3
    changed = medmagi.bench_score(run_id, changed=True)
    assert [transcript.problem.id for transcript in changed.transcripts] == ["q1", "q2", "q6"]
    ran = bench("score", medmagi.bench_run(suite, **options, limit=1, seed=3).run_id, "--changed")
    assert ran.code == 0
    blind = medmagi.bench_run(suite, **options | {"rounds": 1}).run_id
    assert "Nothing was debated" in bench("score", blind, "--changed").err


def test_the_export_has_a_row_a_question_round_and_seat(panel, bench):
    suite, _, server = panel
    command = ["run", suite, *seated(server, "x", "y"), "--rounds", 2, "--fallback", "x"]
    for name in ("b.csv", "b.csv", "b.jsonl"):
        assert bench(*command, "--export", name).code == 0
    lines = [json.loads(line) for line in Path("b.jsonl").read_text().splitlines()]
    rows = list(csv.DictReader(Path("b.csv").read_text("utf-8-sig").splitlines(keepends=True)))
    assert len({(r["question_id"], r["round"], r["seat"]) for r in rows}) == len(lines) == 30
    turned = next(r for r in lines if (r["question_id"], r["round"], r["seat"]) == ("q2", 2, "x"))
    expected = {"answer": "b", "right": False, "changed": True, "turn": "right_to_wrong"}
    assert expected.items() <= turned.items()
    assert lines[0]["reply"].startswith("=") and rows[0]["reply"].startswith("'=")
    assert "already exists" in bench(*command, "--export", suite / "questions.jsonl").err
    assert ".csv, .tsv or .jsonl" in bench(*command, "--export", "b.pdf").err


def test_a_changed_page_or_export_is_kept_and_an_added_column_stays(panel, bench):
    suite, _, server = panel
    command = ["run", suite, *seated(server, "x", "y"), "--export", "out.csv", "--html", "b.html"]
    assert bench(*command).code == 0
    rows = [row | {"mine": row["question_id"] + row["seat"]} for row in written()]
    save([row.values() for row in reversed(rows)], rows[0], "out.csv")
    Path("b.html").write_bytes(page := Path("b.html").read_bytes() + b"<p>My remarks")
    named = bench(*command).err
    assert "out-earlier-1.csv" in named and "b-earlier-1.html" in named
    assert (written(), Path("b-earlier-1.html").read_bytes()) == (rows, page)


def test_a_data_frame_in_and_data_frames_out(panel):
    _, options, server = panel
    frame = pd.DataFrame({"stem": [f"Item {n}?" for n in range(4)], "cop": 0, "note": None})
    frame = frame.assign(opa="1", opb="0").set_axis(pd.Index(list("wxyz"), name="id"))
    assert medmagi.bench_estimate(frame, key_base=0, **options).least_calls == 8
    score = medmagi.bench_run(frame, key_base=0, **options)
    ballots = score.to_pandas()
    assert ballots.groupby("question_id")["panel_right"].first().to_dict() == {
        "w": True, "x": True, "y": False, "z": True,
    }  # fmt: skip
    assert score.to_pandas(summary=True).set_index("name")["correct"]["The panel"] == 3
    asked = len(server.requests)
    assert medmagi.bench_run(frame.copy(), key_base=0, **options).run_id == score.run_id
    assert len(server.requests) == asked and pickle.loads(pickle.dumps(score)) == score
    unsaved = medmagi.bench_run(frame.to_dict("records"), key_base=0, save=False, **options)
    assert len(unsaved.to_pandas()) == len(ballots) == 14
    table = medmagi.bench_table(
        frame, {"pair": options, "one": {"models": options["models"][0]}}, key_base=0
    )
    assert list(table.to_pandas().query("year == 'mean'")["points"]) == [3, 3, 3, 2, 4]


def test_a_notebook_shows_text_as_text(panel):
    suite, options, _ = panel
    decision = medmagi.debate("Item 1? <img src=x>", choices=["A", "B"], **options)
    assert list(decision.to_pandas()["changed"]) == [False, False, True, False]
    changed = medmagi.bench_score(medmagi.bench_run(suite, **options), changed=True)
    for html in (decision._repr_html_(), changed._repr_html_()):
        assert "&lt;b&gt;x" in html and "<img" not in html and "<html" not in html


def test_recorded_answers_from_python(tmp_path):
    models = {name: lambda n, k=k: "ab"[n % 5 == k] for k, name in enumerate("xyz")}
    suite = write_suite(tmp_path / "s", 20, **models)
    assert medmagi.bench_score(suite, recorded="x", export="x.csv").correct == 16
    assert list(medmagi.bench_compare("x", "y", suite=suite).to_pandas()["correct"]) == [16, 16]
    assert medmagi.bench_advise(suite, out="a.toml").config == Path("a.toml").read_text()


@pytest.mark.parametrize(
    "call",
    [
        lambda s: medmagi.bench_run(42),
        lambda s: medmagi.bench_run(s, limit=0),
        lambda s: medmagi.bench_run(s, modles="ollama:x"),
        lambda s: medmagi.bench_run(s, columns=["question"]),
        lambda s: medmagi.bench_run(s, key_base=2),
        lambda s: medmagi.bench_run(pd.DataFrame()),
        lambda s: medmagi.bench_table(s, []),
        lambda s: medmagi.bench_table(s, {"pair": ["ollama:x", "ollama:y"]}),
        lambda s: medmagi.bench_score(s, recorded=pd.DataFrame()),
        lambda s: medmagi.bench_score(s, seed="x"),
        lambda s: medmagi.bench_compare(),
        lambda s: medmagi.bench_fetch("nothing"),
    ],
)
def test_a_bad_argument_is_an_input_error(tmp_path, call):
    with pytest.raises(medmagi.InputError):
        call(write_suite(tmp_path / "s", 1))


def keys_of(path):
    return [problem.gold[0] for _, problem in questions_of(path)]


def test_inspects_columns(tmp_path):
    chat = [{"role": "system", "content": "Be good."}, {"role": "user", "content": "Second?"}]
    rows = [
        {"input": text, "choices": ["x", "y", "z"], "target": target, "metadata": {"a": 1}}
        for text, target in [("First?", "B"), (chat, ["A", "C"])]
    ]
    questions = [p for _, p in questions_of(write_lines(tmp_path / "i.jsonl", rows))]
    assert [(p.text, p.gold) for p in questions] == [("First?", ["b"]), ("Second?", ["a,c"])]


def medmcqa(*keys):
    rows = (f"{n},Q{n}?,4,3,2,1,{key},single,Why.,Anatomy" for n, key in enumerate(keys))
    header = "id,question,opa,opb,opc,opd,cop,choice_type,exp,subject_name"
    Path("m.csv").write_text("\n".join([header, *rows, f"z,Z?,w,x,y,z,{keys[0]},,,"]))
    return "m.csv"


def test_medmcqas_base_is_evident_or_stated(bench):
    assert keys_of(medmcqa(0, 1, 3)) == ["a", "b", "d", "a"]
    assert keys_of(medmcqa(0.0, 1.0, 3.0)) == ["a", "b", "d", "a"]
    assert keys_of(medmcqa(4, 1, 3)) == ["d", "a", "c", "d"]
    assert "--key-base" in bench("run", medmcqa(1, 2, 3), "-m", "ollama:x").err
    assert bench("run", medmcqa(0, 4), "-m", "ollama:x").code == 2
    assert "line 2" in bench("run", medmcqa(4, 1), "-m", "ollama:x", "--key-base", 0).err
    Path("x.csv").write_text("id,answer\n0,b\n1,c\n2,d\nz,b")
    for base, right in [(0, 4), (1, 0)]:
        flags = ["--recorded", "x.csv", "--key-base", base, "--json"]
        assert bench("score", medmcqa(1, 2, 3), *flags).json["correct"] == right


def test_a_key_with_a_point_that_is_a_choices_text_stays_that():
    Path("d.csv").write_text("question,a,b,c,answer\nK?,2.0,1.0,3.5,2.0\nCa?,3.0,7,1.0,1.0")
    assert keys_of("d.csv") == ["a", "c"]


def test_any_columns_can_be_named(bench, serve_model):
    Path("own.csv").write_text(
        "My exam\nBody;Left;Right;Truth;answer;case\nItem 0?;L;R;R;a;SPOILER"
    )
    server = serve_model(lambda _: "Answer: b")
    named = ["question=body", "choices=Left,Right", "answer=Truth", "category=case"]
    command = ["run", "own.csv", *seated(server, "x"), *(f"--column={each}" for each in named)]
    assert bench(*command, "--json").json["correct"] == 1
    assert "b. R" in server.requests[0].prompt and "SPOILER" not in server.requests[0].prompt
    assert "no 'nope' column" in bench(*command, "--column", "id=nope").err
    assert "The roles are" in bench(*command, "--column", "colour=x").err


def test_an_open_book_run_opens_its_library_once(bench, serve_model, tmp_path, monkeypatch):
    opened, refresh = [], LibraryIndex.refresh
    monkeypatch.setattr(
        LibraryIndex, "refresh", lambda *a, **k: opened.append(1) or refresh(*a, **k)
    )
    write_lines(tmp_path / "l.jsonl", [{"id": 1, "title": "Z", "text": "Zelvatrin helps."}])
    server, suite = (
        serve_model(lambda _: "Answer: a"),
        write_suite(tmp_path / "s", 30, "Zelvatrin. "),
    )
    bench("run", suite, *seated(server, "x"), "--library", "l.jsonl", "--no-refine")
    assert len(opened) == 1 and sum("helps" in r.prompt for r in server.requests) == 30


def test_choices_may_be_arrays_as_parquet_gives_them():
    frame = pd.DataFrame({"input": ["So?"], "choices": [np.array(["x", "y"])], "target": ["B"]})
    assert keys_of(frame) == keys_of(frame.to_dict("records")) == ["b"]
    with pytest.raises(medmagi.InputError, match=r"^DataFrame has no year 2020"):
        questions_of(frame, years=["2020"])
