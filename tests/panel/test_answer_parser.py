import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.panel import Question
from medmagi.panel.answer_parser import read_answer

DRUGS = dict(
    zip("abcde", ["Protamine", "Naloxone", "Vitamin K", "A statin", "Atropine"], strict=True)
)
CHOICE = Question("?", "choice", DRUGS)
NUMBER, MOTION, SHORT = (Question("?", form) for form in ("number", "yes_no", "short"))


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("A 70-year-old would get (d). Final answer: **d**", "d"),
        ("Answer: b. On reflection, answer: e", "e"),
        ("正解はｂとｅです", "b,e"),
        ("Cannot be determined", None),
        ("f", None),
        ("Answer: f", None),
        ("Answer: a, f", None),
        ("B", "b"),
        ("Answer: a\n\nIf the patient were on warfarin, the answer would be c.", "a"),
        ("答え: a\n不正解はb、cです。", "a"),
        ("The correct answer is a.\n\nIncorrect answers:\nb) Naloxone - opioids", "a"),
        ("Answer: a\n\nNote: AI-2's answer is c, which I reject.", "a"),
        ('AI-1 said {"answer": "b"} but I disagree.\nAnswer: a', "a"),
        ("Answer: a\nWait, the answer is c.", None),
        ("If so, final answer: b", "b"),
        ("Answer: A (Protamine sulfate), C (Vitamin K1)", "a,c"),
        ("答え: a（プロタミン）、c（ビタミンK）", "a,c"),
        ("Answer:\n- a\n- c", "a,c"),
        ("(c)", "c"),
        ("b) Naloxone", "b"),
        ("Naloxone", "b"),
        ("答え：Ｃ、Ａ", "a,c"),
        ("【回答】a\u3000プロタミン", "a"),
        ("Answer:\n\n**B**", "b"),
        ("The answer is (B) because a is wrong.", "b"),
        (r"So $\boxed{\text{e}}$", "e"),
        ("Answer: a (Protamine), c (Vitamin K)", "a,c"),
        ("Answer: b, a drug that blocks opioids", "b"),
        ("Answer: B. C is wrong.", "b"),
        ("Answer: Vitamin K", "c"),
        ("Answer: A statin", "d"),
        ("The answer is a matter of debate.", None),
        ("Answer: I cannot tell", None),
        ("Answer: a or b", None),
        ("答え: aまたはb", None),
        ("正解はaではない", None),
        ("Answer: b\nThe answer is clear from the history.", "b"),
        ("Answer: b\nOn reflection, Answer: unknown", None),
        ("<think>Answer: a</think>Answer: c", "c"),
        ("<think>so perhaps answer: a, unless", None),
        ('{"answer": ["C", "a"]}', "a,c"),
    ],
)
def test_choices(reply, answer):
    assert read_answer(reply, CHOICE) == answer


@pytest.mark.parametrize(
    ("question", "reply", "answer"),
    [
        (NUMBER, "Answer: 1,200 mg", "1200"),
        (NUMBER, "答え: ０．４０", "0.4"),
        (NUMBER, "Answer: −3.5", "-3.5"),
        (NUMBER, "100", "100"),
        (NUMBER, "Answer: 5-10", None),
        (NUMBER, "Answer: 10⁹", None),
        (NUMBER, "Answer: 1,5", None),
        (NUMBER, "Take 2 and add 3.", None),
        (MOTION, '{"Vote": "YES", "reason": "no risk"}', "yes"),
        (MOTION, '{"reason": "x", "vote": false}', "no"),
        (MOTION, '{"vote": "maybe"}', None),
        (MOTION, '{"vote": "yes or no"}', None),
        (MOTION, "Yes, because it is safe.", "yes"),
        (MOTION, "No evidence is given.", None),
        (MOTION, "Answer: no idea", None),
        (MOTION, "投票: 反対", "no"),
        (MOTION, "Vote: No\nReason: If the tests passed, my answer would be yes.", "no"),
        (MOTION, "Yes, it is tempting. But I would vote no.", "no"),
        (MOTION, "Yes, it is tempting, but it is too risky.", None),
        (MOTION, '{"vote": "賛成できません"}', None),
        (MOTION, "Answer: Yes and No", None),
        (MOTION, "Answer: No, no trial shows it.", "no"),
        (NUMBER, "Answer: 120 mg or 240 mg", None),
        (NUMBER, "Answer: 1 in 1000", None),
        (NUMBER, "Answer: 1.5 million", None),
        (NUMBER, "Answer: 28 kg/m2", "28"),
        (SHORT, "答え: はい", "yes"),
        (SHORT, "Answer: Maybe.", "maybe"),
        (SHORT, "Answer: 42", "42"),
    ],
)
def test_other_forms(question, reply, answer):
    assert read_answer(reply, question) == answer


@given(
    letters=st.lists(st.sampled_from("abcde"), min_size=1, unique=True),
    prose=st.text("abc def.,\n患者は", max_size=80),
    marker=st.sampled_from(["Answer: ", "答え：", "**Final answer:** ", "【回答】"]),
    joiner=st.sampled_from([",", ", ", "、", " and ", "と"]),
    case=st.sampled_from([str.lower, str.upper]),
)
def test_any_list_of_letters_is_read_back(letters, prose, marker, joiner, case):
    reply = f"{prose}\n{marker}{joiner.join(map(case, letters))}"
    assert read_answer(reply, CHOICE) == ",".join(sorted(letters))


@pytest.mark.slow
@given(st.lists(st.text(max_size=6) | st.sampled_from(["Answer:", "答え:", '{"vote":', "a", ","])))
def test_any_text_gives_real_choices_or_nothing(pieces):
    answer = read_answer("".join(pieces), CHOICE)
    assert answer is None or set(answer.split(",")) <= DRUGS.keys()


def test_it_matches_upstream_on_3600_real_replies(shared):
    folder = shared / "data/recorded-answers/exam120"

    def rows(path):
        return [json.loads(line) for line in path.read_bytes().splitlines()]

    forms = {
        q["id"]: Question("", "choice" if q["choices"] else "number", q["choices"], q["select"])
        for q in rows(folder / "questions.jsonl")
    }
    replies = [row for path in (folder / "answers").iterdir() for row in rows(path)]
    read = [(read_answer(row["raw"], forms[row["id"]]), row["answer"]) for row in replies]
    different = [(ours, theirs) for ours, theirs in read if ours != theirs]
    assert len(replies) == 3600 and len(different) <= 36
    # Every difference is one number spelt two ways, such as 0.40, 28** or 3 1 5.
    assert all(Decimal(a) == Decimal(b.strip("*").replace(" ", "")) for a, b in different)
