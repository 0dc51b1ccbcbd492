"""The council, through a real HTTP server."""

import signal
import subprocess
import sys
import time

import pytest

import medmagi
from medmagi import InputError, Seat, report
from medmagi.core.language import has_japanese
from tests.support.servers import HANG, Response, completion, in_turn, refusal

YES = {"vote": "yes", "reason": "It is sound."}
NO = {"vote": "no", "reason": "It is risky."}


def by_model(**replies):
    return lambda request: replies[request.model]


def shown(decision):
    return "\n".join(f"{line.label} {line.text}" for line in report.outline("vote", decision))


def test_one_model_fills_the_three_magi_seats_and_the_result_says_so(serve_model):
    server = serve_model(lambda request: NO if "cautious" in request.prompt else YES)
    decision = medmagi.vote("Ship?", yes="tests pass", no="a blocker", models=[server.model()])
    assert (decision.answer, decision.outcome) == ("yes", "majority")
    assert decision.counts == {"yes": 2, "no": 1}
    assert [b.seat for b in decision.rounds[0]] == ["MELCHIOR", "BALTHASAR", "CASPER"]
    assert [(d.seat, d.reason) for d in decision.minority] == [("BALTHASAR", "It is risky.")]
    assert decision.distinct_models == 1
    assert "not independent" in shown(decision)
    assert all("tests pass" in r.prompt and "a blocker" in r.prompt for r in server.requests)
    assert all(request.fields == {"reason", "vote"} for request in server.requests)


def test_own_personas_each_take_a_seat(serve_model):
    server = serve_model(lambda request: YES)
    decision = medmagi.vote(
        "Ship?", models=server.model(), personas=["Nurse: on nights", "A sceptic"]
    )
    assert [ballot.seat for ballot in decision.rounds[0]] == ["Nurse", "Seat 2"]
    assert sum("A sceptic" in request.prompt for request in server.requests) == 1


def test_a_japanese_motion_is_put_and_reported_in_japanese(serve_model):
    server = serve_model(in_turn({"vote": "no", "reason": "味噌味もある。"}, YES))
    decision = medmagi.vote("芋煮は牛肉醤油味である", models=[server.model()])
    assert all("日本語で" in request.prompt for request in server.requests)
    assert decision.language == "ja"
    assert "少数意見" in shown(decision)
    english = medmagi.vote("芋煮は牛肉醤油味である", models=[server.model()], language="en")
    assert "in English" in server.requests[-1].prompt
    assert not has_japanese(report.outline("vote", english)[1].text)


@pytest.mark.slow
def test_a_failed_seat_is_shown_and_is_not_a_no(serve_model):
    server = serve_model(by_model(a=YES, b=YES, c=HANG))
    decision = medmagi.vote("Ship?", models=server.models("a", "b", "c"), timeout=3)
    assert (decision.answer, decision.outcome, decision.counts) == ("yes", "majority", {"yes": 2})
    assert "2 of 3, 1 failed (timeout)" in shown(decision)
    assert "unanimous" not in shown(decision)


def test_no_quorum_prints_the_result_and_exits_1(serve_model, cli):
    server = serve_model(by_model(a=YES, b=refusal(500, "oops"), c=HANG))
    models = [word for model in server.models("a", "b", "c") for word in ("-m", model)]
    run = cli("vote", "Ship?", *models, "--timeout", 3, "--retries", 0, "--json")
    assert run.code == 1
    assert (run.json["answer"], run.json["outcome"]) == (None, "no_quorum")
    assert [b["failure"] for b in run.json["rounds"][0]] == [None, "server", "timeout"]


def test_an_even_split_is_a_tie_and_a_result(serve_model):
    server = serve_model(by_model(a=YES, b=NO, c=NO, d=YES))
    decision = medmagi.vote("Ship?", models=server.models("a", "b", "c", "d"))
    assert (decision.answer, decision.outcome, decision.failed) == ("tie", "tie", False)
    assert decision.distinct_models == 4


def test_a_split_that_debate_closes_still_shows(serve_model):
    server = serve_model(lambda r: NO if r.model == "c" and "AI-1" not in r.prompt else YES)
    decision = medmagi.vote("Ship?", models=server.models("a", "b", "c"), rounds=3)
    assert (decision.outcome, len(decision.rounds)) == ("unanimous", 2)
    assert [(c.seat, c.before, c.after, c.round) for c in decision.changes] == [
        ("c", "no", "yes", 2)
    ]
    assert "blind round split Yes ×2, No ×1" in shown(decision)


def test_identical_seats_are_cached_apart(serve_model):
    server = serve_model(in_turn(YES, NO, YES))
    seats = [Seat(model=server.model())] * 3
    first = medmagi.vote("Ship?", seats=seats)
    again = medmagi.vote("Ship?", seats=seats)
    assert first.counts == again.counts == {"yes": 2, "no": 1}
    assert (len(server.requests), again.usage.calls, again.usage.cached_calls) == (3, 0, 3)
    for change in ({"cache": False}, {"temperature": 0.3}, {"yes": "tests pass"}):
        assert medmagi.vote("Ship?", seats=seats, **change).usage.calls == 3


@pytest.mark.parametrize("bad", [refusal(503, "busy"), "", "I would rather not say."])
def test_a_failure_is_never_cached(serve_model, bad):
    server = serve_model(lambda request: bad)
    seats = [Seat(model=server.model())]
    assert medmagi.vote("Ship?", seats=seats, retries=0).outcome == "no_quorum"
    server.script = lambda request: YES
    assert medmagi.vote("Ship?", seats=seats).answer == "yes"


def test_a_content_filter_fails_that_vote_only(serve_model):
    filtered = refusal(400, "The prompt was filtered", code="content_filter")
    server = serve_model(lambda request: filtered if "cautious" in request.prompt else YES)
    decision = medmagi.vote("Ship?", models=[server.model()])
    assert decision.counts == {"yes": 2}
    assert "BALTHASAR failed in round 1. m: the provider's content filter" in shown(decision)


def test_three_dialects_all_vote(serve_model):
    def script(request):
        if request.model == "cold" and "temperature" in request.json:
            return refusal(400, "Unsupported parameter: 'temperature'")
        if request.model == "plain" and request.json.keys() & {"tools", "response_format"}:
            return refusal(400, "This server has no tools or JSON mode")
        if request.model == "thinker":
            return '<think>{"vote":"no"}?</think>\n```json\n{"vote":"yes"}\n```'
        return YES

    models = serve_model(script).models("cold", "plain", "thinker")
    decision = medmagi.vote("Ship?", models=models, temperature=0.2)
    assert decision.counts == {"yes": 3}
    assert sorted(decision.notes) == [
        "cold refused temperature, so it was left out.",
        "plain refused JSON schema, so it was left out.",
    ]


def test_weights_decide_and_the_head_count_still_shows(serve_model):
    server = serve_model(by_model(a=NO, b=YES, c=YES))
    seats = [Seat(model=server.model(n), weight=w) for n, w in [("a", 3), ("b", 1), ("c", 1)]]
    decision = medmagi.vote("Ship?", seats=seats)
    assert (decision.answer, decision.counts) == ("no", {"yes": 2, "no": 1})
    assert decision.weighted_counts == {"yes": 2, "no": 3}


@pytest.mark.parametrize(
    ("second", "outcome", "not_asked"),
    [(YES, "cascade", ["c", "d"]), (NO, "majority", []), (refusal(401, "no"), "majority", [])],
)
def test_a_cascade_asks_the_rest_only_if_two_do_not_agree(serve_model, second, outcome, not_asked):
    server = serve_model(by_model(a=YES, b=second, c=YES, d=YES))
    decision = medmagi.vote("Ship?", models=server.models("a", "b", "c", "d"), cascade=True)
    assert (decision.answer, decision.outcome, decision.not_asked) == ("yes", outcome, not_asked)
    assert len(server.requests) == 4 - len(not_asked)


def test_a_call_cap_counts_retries_and_debate(serve_model):
    server = serve_model(in_turn(refusal(500, "oops"), NO, YES))
    decision = medmagi.vote("Ship?", models=[server.model()], rounds=5, max_calls=5)
    assert len(server.requests) == 5
    assert (decision.answer, decision.outcome) == (None, "stopped")
    assert all(ballot.answer for ballot in decision.rounds[0])


def test_a_cost_cap_counts_calls_in_flight(serve_model, tmp_path):
    def a_cent(request):
        time.sleep(0.1)
        return completion('{"vote": "yes"}', completion_tokens=1000)

    server = serve_model(a_cent)
    (tmp_path / "medmagi.toml").write_text("[model_options.m]\ninput_price = 0\noutput_price = 10")
    decision = medmagi.vote("Ship?", seats=[Seat(model=server.model())] * 20, max_cost=0.05)
    assert (len(server.requests), decision.usage.cost, decision.outcome) == (5, 0.05, "stopped")


def test_an_unknown_price_is_unknown_and_a_token_cap_still_works(serve_model):
    server = serve_model(lambda request: completion('{"vote": "yes"}', completion_tokens=980))
    with pytest.raises(InputError, match="price of m is unknown"):
        medmagi.vote("Ship?", models=[server.model()], max_cost=1)
    decision = medmagi.vote("Ship?", models=[server.model()], max_tokens=2500)
    assert (len(server.requests), decision.usage.cost) == (2, None)
    assert "cost unknown" in shown(decision)


def test_ctrl_c_stops_the_calls_and_keeps_the_ballots(serve_model, cli):
    server = serve_model(by_model(a=YES, b=HANG))
    arguments = ["vote", "Ship?", "-m", server.model("a"), "-m", server.model("b")]
    process = subprocess.Popen(
        [sys.executable, "-m", "medmagi", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert process.stderr.readline() == "a, round 1: voted Yes\n"
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert "It is sound." in out
    saved = cli("runs", "show", cli("runs", "list", "--json").json[0]["id"], "--json").json
    assert (saved["outcome"], saved["counts"]) == ("stopped", {"yes": 1})


def test_seats_report_their_state_as_it_changes(serve_model):
    replies = {"a": in_turn(YES), "b": in_turn(NO, YES), "c": in_turn(Response("", 401))}
    server = serve_model(lambda request: replies[request.model](request))
    events = []
    medmagi.vote("Ship?", models=server.models(*replies), rounds=2, on_event=events.append)
    states = {seat: [e.state for e in events if e.seat == seat] for seat in replies}
    assert states["b"] == ["thinking", "voted", "thinking", "changed"]
    assert states["c"] == ["thinking", "failed", "thinking", "failed"]


def test_with_no_model_two_lines_say_how_to_get_one(cli):
    run = cli("vote", "Ship?")
    assert (run.code, len(run.err.splitlines())) == (2, 2)
    assert "ollama" in run.err
    assert cli("runs", "list", "--json").json == []


def test_half_a_price_is_no_price(serve_model, tmp_path):
    (tmp_path / "medmagi.toml").write_text("[model_options.m]\ninput_price = 2.5")
    assert medmagi.vote("Ship?", models=serve_model(lambda _: YES).model()).usage.cost is None


def test_a_dissenter_who_then_fails_keeps_the_minority_report(serve_model):
    dissenter = in_turn(NO, refusal(500, "oops"))
    server = serve_model(lambda request: dissenter(request) if request.model == "c" else YES)
    decision = medmagi.vote("Ship?", models=server.models(*"abc"), rounds=2, retries=0)
    assert (decision.counts, [d.seat for d in decision.minority]) == ({"yes": 2}, ["c"])
    assert "c It is risky." in shown(decision)


def test_one_model_under_several_names_is_one_opinion(serve_model):
    models = serve_model(lambda _: YES).models("qwen3", "qwen3:latest", "Qwen/Qwen3")
    assert medmagi.vote("Ship?", models=models).distinct_models == 1
