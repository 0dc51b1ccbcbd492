"""Question files as people really save them."""

import csv
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.bench.suites import cells
from medmagi.errors import InputError
from tests.support.exams import questions_of, write_lines, write_suite

DRUGS = {"a": "Protamine", "b": "Naloxone", "c": "Vitamin K"}


def read(tmp_path, text, name="q.csv", encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding, newline="")
    return [problem for _, problem in questions_of(tmp_path / name)]


@pytest.mark.parametrize(
    "text",
    [
        "question,a,b,c,answer\nWhich?,Protamine,Naloxone,Vitamin K,b",
        "\ufeffMy quiz\r\n\r\nQuestion;A;B;C;D;Correct Answer\r\n"
        "Which?;Protamine;Naloxone;Vitamin K;;B\r\n;;;;;",
        "問題文\t選択肢１\t選択肢２\t選択肢３\t正解\nWhich?\tProtamine\tNaloxone\tVitamin K\t２",
        "question,Option C,Option A,Option B,key\nWhich?,Vitamin K,Protamine,Naloxone,(b)",
        "question,choices,answer\nWhich?,Protamine|Naloxone|Vitamin K, naloxone ",
        "question,choices,answer\nWhich?,A) Protamine B) Naloxone C) Vitamin K,B) Naloxone",
        'question,choices,answer\nWhich?,"a. Protamine\nb. Naloxone\nc. Vitamin K",ｂ',
        "question,options,answer\nWhich?,\"['Protamine', 'Naloxone', 'Vitamin K']\",Option B",
        'question,answer\n"Which?\nA. Protamine\nB. Naloxone\nC. Vitamin K",B.',
        'question,answer\n"Which?\nA. Protamine\nB. Naloxone\nC. Vitamin K\nAnswer: B\nSince.",B',
        "question,a,b,c,answer\nWhich?,Protamine,Naloxone*,Vitamin K,b",
        "question,a,b,c,answer\nWhich?,Protamine,Naloxone (correct),Vitamin K,b",
        "question,option one,option two,option three,answer\nWhich?,Protamine,Naloxone,Vitamin K,2",
        "問題,ア,イ,ウ,正解\nWhich?,Protamine,Naloxone,Vitamin K,イ",
        "question,a,b,c,answer\nWhich?,A. Protamine,B. Naloxone,C. Vitamin K,b",
        '{"question": "Which?", "options": {"B": "Naloxone", "A": "Protamine", "C": "Vitamin K"},'
        ' "answer": "Naloxone", "answer_idx": "B"}',
    ],
)
def test_one_question_however_it_is_saved(tmp_path, text):
    (problem,) = read(tmp_path, text)
    assert (problem.text, problem.choices, problem.gold) == ("Which?", DRUGS, ["b"])


@pytest.mark.parametrize("key", ["a,c", "C, A", "AC", "a and c", "ａ、ｃ", "Protamine; Vitamin K"])
def test_several_letters_are_one_answer(tmp_path, key):
    (problem,) = read(tmp_path, f'question,a,b,c,answer\nQ?,Protamine,Naloxone,Vitamin K,"{key}"')
    assert (problem.gold, problem.select) == (["a,c"], 2)


def test_a_workbook_and_a_legacy_encoding(tmp_path, bench):
    book = openpyxl.Workbook()
    for row in (["Quiz"], ["id", "question", "answer", "points"], [7.0, "Dose?", 2.5, 3.0]):
        book.active.append(row)
    book.save(tmp_path / "q.xlsx")
    ((_, problem),) = questions_of(tmp_path / "q.xlsx")
    assert (problem.id, problem.gold, problem.points) == ("7", ["2.5"], 3)
    (tmp_path / "q.csv").write_text("問題,正解\n有効か,はい", "cp932")
    write_lines(tmp_path / "m.jsonl", [{"id": 1, "answer": "yes"}])
    (tmp_path / "m.jsonl").rename(tmp_path / "model.txt")
    scored = bench("score", "q.csv", "--recorded", "model.txt", "--json")
    assert scored.json["correct"] == 1


def test_questions_without_choices(tmp_path):
    text = 'question;answer\nA?;Yes\nB?;FALSE\nC?;0,40\nD?;5 mg\nE?;"1,200.5"'
    problems = read(tmp_path, text)
    assert [p.gold[0] for p in problems] == ["yes", "no", "0.4", "5", "1200.5"]
    assert [p.form for p in problems[:3]] == ["yes_no", "yes_no", "number"]
    assert {p.form for p in read(tmp_path, "question,answer\nA?,yes\nB?,maybe")} == {"yes_no_maybe"}


def test_the_plain_rows_settle_a_doubtful_key(tmp_path):
    doubtful = "question,choices,answer\nBlood group?,O|A|B,A\n"
    assert read(tmp_path, doubtful + "Q?,x1|x2,x2")[0].gold == ["b"]
    assert read(tmp_path, doubtful + "Q?,x1|x2,b")[0].gold == ["a"]
    counted = "question,choices,answer\nQ?,x|y|z,1\n"
    assert read(tmp_path, counted + "R?,x|y|z,0")[0].gold == ["b"]
    assert read(tmp_path, counted + "R?,x|y|z,3")[0].gold == ["a"]
    for text in (doubtful, counted):
        with pytest.raises(InputError, match=r"line 2: .* more than one choice"):
            read(tmp_path, text)


def test_a_species_keeps_its_initial(tmp_path):
    (problem,) = read(tmp_path, "question,choices,answer\nQ?,A. niger|E. coli|C. difficile,E. coli")
    assert list(problem.choices.values()) == ["A. niger", "E. coli", "C. difficile"]
    (problem,) = read(tmp_path, "question,a,b,answer\nQ?,A. fumigatus,B. cereus,B. cereus")
    assert problem.gold == ["b"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,R?,x,y,z,f", "not among the choices"),
        ("2,,x,y,z,a", "question is empty"),
        ("2,R?,x,y,z,", "answer is empty"),
        ("2,R?,x,,z,a", "choice is missing"),
        ("1,R?,x,y,z,a", "used before"),
        ("2,R?,,,,aspirin", "no choices"),
        ('2,R?,,,,"1,200"', "thousands or decimals"),
    ],
)
def test_a_bad_row_is_named_before_any_call(tmp_path, bench, serve_model, row, cause):
    server = serve_model(lambda _: "Answer: a")
    (tmp_path / "q.csv").write_text(f'id,question,a,b,c,answer\n1,"Q\nQ?",x,y,z,a\n\n{row}\n')
    refused = bench("run", "q.csv", "-m", server.model(), "--limit", 1)
    assert refused.code == 2 and "line 5" in refused.err and cause in refused.err
    assert not server.requests


def test_score_and_advise_warn_of_an_odd_question_and_go_on(tmp_path, bench):
    suite = write_suite(tmp_path / "s", 30, x=lambda _: "a", y=lambda _: "b")
    rows = [json.loads(line) for line in (suite / "questions.jsonl").read_text().splitlines()]
    rows[3]["gold"], rows[4]["gold"] = ["z"], []
    write_lines(suite / "questions.jsonl", rows)
    scored, advised = bench("score", suite, "--recorded", "x", "--json"), bench("advise", suite)
    assert (scored.code, scored.json["correct"], scored.json["total"]) == (0, 28, 29)
    assert "line 4" in scored.err and "1 that cannot be scored" in scored.json["conditions"][0]
    assert advised.code == 0 and "line 4" in advised.out


def test_a_sample_is_seeded_and_nested(tmp_path):
    suite = write_suite(tmp_path / "s", 50)

    def ids(**selection):
        return {problem.id for _, problem in questions_of(suite, **selection)}

    assert ids(limit=5) < ids(limit=20) != ids(limit=20, seed=1)


WORDS = st.text("abcdefghij ,;.'\"あ薬\n", min_size=8, max_size=20).map(lambda s: f"xx{s}zz")


@pytest.mark.slow
@given(st.lists(WORDS, min_size=2, max_size=8), st.data())
def test_any_choices_in_columns_come_back_whole(tmp_path_factory, choices, data):
    letters = "abcdefgh"[: len(choices)]
    key = sorted(data.draw(st.sets(st.sampled_from(letters), min_size=1)))
    path = tmp_path_factory.mktemp("q") / "q.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [["question", *letters, "answer"], ["Q?", *choices, " ".join(key).upper()]]
        csv.writer(file, delimiter=data.draw(st.sampled_from(",;\t"))).writerows(rows)
    ((_, problem),) = questions_of(path)
    assert (list(problem.choices.values()), problem.gold) == (choices, [",".join(key)])


@pytest.mark.slow
@given(st.text(max_size=30) | st.text("[]{}'\",:ab1|) .", max_size=20))
def test_any_cell_is_read_or_faulted(text):
    try:
        cells.split_choices(text)
        cells.key_number(text)
    except cells.Fault:
        return
    readings = cells.key_readings(text, ["x", "y"], numbered=False)
    assert set(readings.values()) <= {"a", "b", "a,b"}


def test_a_star_that_is_no_tick_stays(tmp_path):
    first, second = read(tmp_path, "question,a,b,answer\nWhich?,*2,none,a\nAnd?,T2*,T1,b")
    assert (first.choices["a"], second.choices["a"]) == ("*2", "T2*")


def test_annotators_answers_are_no_part_of_the_context(tmp_path):
    context = {"contexts": ["One.", "Two."], "reasoning_free_pred": ["y", "e", "s"]}
    row = {"question": "Does it?", "context": context, "final_decision": "yes"}
    assert read(tmp_path, json.dumps(row), "q.jsonl")[0].context == "One.\nTwo."
    from_pandas = "{'contexts': array(['One.']), 'reasoning_free_pred': array(['y'])}"
    with pytest.raises(InputError, match="annotators' answers"):
        read(tmp_path, f'question,context,answer\nDoes it?,"{from_pandas}",yes')


def test_a_cell_shown_as_a_percentage_is_read_as_one(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Question", "A", "B", "Answer"],
        ["Which?", 0.05, 1, "b"],
        ["Rate?", "", "", 0.155],
    ):
        book.active.append(row)
    for place in ("B2", "C2", "D3"):
        book.active[place].number_format = "0.0%"
    book.save(tmp_path / "q.xlsx")
    (_, choice), (_, number) = questions_of(tmp_path / "q.xlsx")
    assert (choice.choices, number.gold) == ({"a": "5%", "b": "100%"}, ["15.5"])


def test_a_dot_among_decimal_commas_is_not_guessed_at(tmp_path):
    (tmp_path / "q.csv").write_text("Question;Answer\nHow many mL?;1.200\nHalf?;0,5\n")
    with pytest.raises(InputError, match=r"line 2.*thousands or decimals"):
        questions_of(tmp_path / "q.csv")
