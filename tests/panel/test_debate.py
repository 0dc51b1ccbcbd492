"""The debate protocol."""

import re
from collections import Counter

import pytest

import medmagi
from medmagi import InputError, Seat
from tests.support.servers import completion, in_turn, refusal

QUESTION = "Which drug reverses heparin?"
CHOICES = ["Protamine", "Naloxone", "Vitamin K"]


def stubborn(**answers):
    return lambda request: (
        f"Token{answers[request.model].upper()}.\nAnswer: {answers[request.model]}"
    )


def test_agreement_ends_it_at_once(serve_model):
    server = serve_model(stubborn(x="a", y="a"))
    decision = medmagi.debate(QUESTION, choices=CHOICES, models=server.models("x", "y"))
    assert (decision.answer, decision.outcome, len(server.requests)) == ("a", "unanimous", 2)


@pytest.mark.parametrize(
    ("seats", "fallback", "expected"),
    [
        ("xy", "y", ("b", "fallback")),
        ("xy", None, ("tie", "tie")),
        ("xyz", None, ("a", "majority")),
        ("xyz", "y", ("b", "fallback")),
    ],
)
def test_a_split_that_lasts_five_rounds(serve_model, seats, fallback, expected):
    models = serve_model(stubborn(x="a", y="b", z="a")).models(*seats)
    decision = medmagi.debate(QUESTION, choices=CHOICES, models=models, fallback=fallback)
    assert (decision.answer, decision.outcome) == expected
    assert [len(ballots) for ballots in decision.rounds] == [len(seats)] * 5


def test_each_round_sees_the_previous_round_only(serve_model):
    said = Counter()

    def script(request):
        said[request.model] += 1
        return f"Round{said[request.model]}.\nAnswer: {'a' if request.model == 'x' else 'b'}"

    server = serve_model(script)
    medmagi.debate(QUESTION, choices=CHOICES, models=server.models("x", "y"), rounds=3)
    seen = [re.findall(r"Round(\d)", request.prompt) for request in server.requests]
    assert seen == [[], [], ["1", "1"], ["1", "1"], ["2", "2"], ["2", "2"]]


@pytest.mark.slow
def test_blind_first_anonymous_after_and_no_seat_always_speaks_first(serve_model):
    server = serve_model(stubborn(qwen="a", gemma="b", phi="c"))
    models = server.models("qwen", "gemma", "phi")

    def first_speakers(count, seed):
        for number in range(count):
            server.requests.clear()
            medmagi.debate(
                f"Q{number}?", choices=CHOICES, models=models, rounds=2, seed=seed, save=False
            )
            blind, debating = server.requests[:3], server.requests[3:]
            assert not any("Token" in request.prompt for request in blind)
            assert not any(re.search("qwen|gemma|phi", request.prompt) for request in debating)
            yield re.search(r"AI-1\nToken(.)", debating[0].prompt)[1]

    order = list(first_speakers(60, seed=0))
    assert all(13 <= order.count(token) <= 27 for token in "ABC")
    assert list(first_speakers(10, seed=0)) == order[:10] != list(first_speakers(10, seed=1))


def test_a_seat_can_change_model_after_round_one(serve_model):
    server = serve_model(stubborn(base="b", tuned="a", gpt="a"))
    first = Seat(name="open", model=server.model("base"), debate_model=server.model("tuned"))
    decision = medmagi.debate(
        QUESTION, choices=CHOICES, seats=[first, Seat(model=server.model("gpt"))]
    )
    assert [ballots[0].model for ballots in decision.rounds] == server.models("base", "tuned")


def test_round_one_can_come_from_a_saved_run(serve_model, cli):
    server = serve_model(stubborn(x="a", y="b"))
    earlier = medmagi.debate(
        QUESTION, choices=CHOICES[:2], models=server.models("x", "y"), rounds=1
    )
    server.script = stubborn(x="a", y="a")
    flags = ["-m", server.model("x"), "-m", server.model("y"), "--first-round", earlier.run_id]
    choices = ["--choice", CHOICES[0], "--choice", CHOICES[1]]
    run = cli("debate", QUESTION, *choices, *flags, "--no-cache", "--json")
    assert [[b["answer"] for b in ballots] for ballots in run.json["rounds"]] == [
        ["a", "b"],
        ["a", "a"],
    ]
    assert run.json["usage"]["calls"] == 2
    assert "did not debate this question" in cli("debate", "Another?", *choices, *flags).err


@pytest.mark.parametrize(
    ("question", "choices", "replies", "answer"),
    [
        ("How many mg?", [], ["Answer: 42 mg", "答え: ４２.０"], "42"),
        ("Is it safe?", [], ["Answer: maybe", "**Answer:** Maybe."], "maybe"),
        ("2つ選べ。", CHOICES, ["答え: c, a", "Answer: A and C"], "a,c"),
    ],
)
def test_every_form_of_answer(serve_model, question, choices, replies, answer):
    models = serve_model(in_turn(*replies)).models("x", "y")
    decision = medmagi.debate(question, choices=choices, models=models)
    assert (decision.answer, decision.outcome) == (answer, "unanimous")


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (completion(None, "length"), "truncated"),
        (completion("<think>so perhaps answer: a, unless", "length"), "truncated"),
        (completion("Answer: a", "length"), "truncated"),
        (completion("<think>Answer: a"), "truncated"),
        ("Cannot be determined", "unreadable"),
    ],
)
def test_a_cut_or_unreadable_reply_gets_one_more_request(serve_model, reply, failure):
    server = serve_model(lambda request: reply if request.model == "x" else "Answer: a")
    decision = medmagi.debate(QUESTION, choices=CHOICES, models=server.models("x", "y", "z"))
    assert (decision.rounds[0][0].answer, decision.rounds[0][0].failure) == (None, failure)
    assert [request.model for request in server.requests].count("x") == 2


def test_the_second_request_can_save_the_ballot(serve_model):
    server = serve_model(lambda request: "Answer: a" if "last reply" in request.prompt else "Hmm.")
    assert medmagi.debate(QUESTION, choices=CHOICES, models=server.models("x", "y")).answer == "a"


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("", {}, "No model is set"),
        ("x", {}, "two or more seats"),
        ("xx", {}, "'x' is repeated"),
        ("xy", {"fallback": "z"}, "'z' is not a seat"),
        ("xy", {"choices": ["Protamine"]}, "One choice is no choice"),
        ("xy", {"choices": ["c"] * 27}, "limit is 26"),
        ("xy", {"rounds": 11}, "less than or equal to 10"),
        ("xy", {"rounds": 0}, "greater than or equal to 1"),
        ([f"m{n}" for n in range(33)], {}, "limit is 32"),
    ],
)
def test_a_bad_panel_is_refused_before_any_call(serve_model, names, options, message):
    server = serve_model(lambda request: "Answer: a")
    with pytest.raises(InputError, match=message):
        medmagi.debate(QUESTION, models=server.models(*names), **options)
    assert not server.requests


@pytest.mark.parametrize(
    ("y_says", "fallback", "answer", "outcome", "rounds"),
    [
        (["Hmm."], "x", "a", "fallback", 3),
        (["Hmm.", "Hmm.", "Answer: a"], "x", "a", "unanimous", 2),
        (["Answer: b", "Hmm."], "y", "b", "fallback", 3),
        (["Hmm."], "y", None, "no_quorum", 3),
        (["Hmm."], None, None, "no_quorum", 1),
        ([refusal(400, "down")], "x", None, "no_quorum", 1),
    ],
)
def test_an_unreadable_reply_is_no_agreement_so_the_fallback_seat_decides(
    serve_model, y_says, fallback, answer, outcome, rounds
):
    y = in_turn(*y_says)
    models = serve_model(lambda r: y(r) if r.model == "y" else "Answer: a").models("x", "y")
    got = medmagi.debate(QUESTION, choices=CHOICES, models=models, fallback=fallback, rounds=3)
    assert (got.answer, got.outcome, len(got.rounds)) == (answer, outcome, rounds)


def test_too_many_letters_are_asked_for_again(serve_model):
    server = serve_model(lambda r: "Answer: a, b" if "last reply" in r.prompt else "Answer: a")
    models = server.models("x", "y")
    assert medmagi.debate(QUESTION, choices=CHOICES, select=2, models=models).answer == "a,b"
