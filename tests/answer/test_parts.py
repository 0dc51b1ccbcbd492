"""Questions with parts: further searches, today's date, and another form of the same answer."""

import json
from datetime import date

import pytest

import medmagi
from tests.support.boolean_pubmed import boolean_pubmed
from tests.support.roles import PLAN, asked, judging, playing, reading, role_of
from tests.support.servers import Response, in_turn
from tests.support.sources import hits

QUESTION = "Does zelvatrin reduce migraine, by recent work?"
OLD, NEW = "Zelvatrin reduced migraine attacks.", "Zelvatrin also eased migraine with aura."
SAFE = "Zelvatrin did not harm the fetus."
IN_PARTS = PLAN | {"searches": [[["zelvatrin"], ["fetus"]]], "points": ["attacks", "safety"]}
THIS_YEAR = date.today().year


@pytest.fixture
def library(tmp_path):
    rows = [{"id": "old", "text": OLD, "year": 2013}, {"id": "new", "text": NEW, "year": THIS_YEAR}]
    (path := tmp_path / "l.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.slow
def test_each_part_gets_its_own_search_and_reaches_the_reader(serve_model, serve_source):
    serve_source("pubmed", boolean_pubmed({"1": ("", OLD), "2": ("", SAFE)}))
    server = serve_model(playing(plan=IN_PARTS, write=f"{OLD} [1]"))
    answer = medmagi.ask(QUESTION, sources="pubmed", models=server.model())
    assert [each.id for each in answer.references] == ["1", "2"]
    assert {"zelvatrin migraine", "zelvatrin fetus"} <= set(answer.sections[0].queries)
    assert "1. attacks\n2. safety" in asked(server, "read")[0].prompt


@pytest.mark.slow
def test_a_part_whose_search_failed_is_named(serve_model, serve_source):
    works = boolean_pubmed({"1": ("", OLD)})
    serve_source("pubmed", lambda r: Response("", 500) if "fetus" in str(r.params) else works(r))
    model = serve_model(playing(plan=IN_PARTS, write=f"{OLD} [1]")).model()
    answer = medmagi.ask(QUESTION, sources="pubmed", models=model, retries=0)
    assert any("HTTP 500" in note for note in answer.sections[0].notes)


@pytest.mark.parametrize(
    ("options", "found", "since"),
    [({}, ["new"], THIS_YEAR - 1), ({"since": 2010}, ["new", "old"], None)],
)
def test_the_plan_knows_today_and_sets_the_date_filter_unless_the_user_did(
    serve_model, library, options, found, since
):
    server = serve_model(
        playing(plan=PLAN | {"period": "recent", "since": THIS_YEAR - 1}, write=f"{NEW} [1]")
    )
    answer = medmagi.ask(QUESTION, library=library, models=server.model(), **options)
    assert (sorted(each.id for each in answer.references), answer.plan.since) == (found, since)
    assert all(str(date.today()) in asked(server, role)[0].prompt for role in ("plan", "write"))


def test_with_nothing_recent_the_older_work_is_used_and_called_older(serve_model, library):
    read = reading(lambda text: {"bears": "direct" if text == OLD else "no"})
    server = serve_model(
        playing(plan=PLAN | {"period": "recent", "since": THIS_YEAR}, read=read, write=f"{OLD} [1]")
    )
    answer = medmagi.ask(QUESTION, library=library, models=server.model())
    assert ([each.id for each in answer.references], answer.plan.since) == (["old"], None)
    assert f"Nothing from {THIS_YEAR} on bears, so older work was searched." in answer.notes


def test_another_form_reuses_the_evidence_and_is_checked_again(serve_model, library):
    handout = {"standalone": "Make a handout", "concepts": [], "form": "a handout", "reuses": True}
    script = playing(
        plan=in_turn(PLAN, handout),
        write=in_turn(f"{OLD} [1]", "You may have fewer attacks [1]. Take 50 mg [1]."),
        check=judging("supported", OLD),
    )
    server = serve_model(script)
    first = medmagi.ask(QUESTION, library=library, models=server.models("a", "b"))
    server.requests.clear()
    again = medmagi.ask("Turn that into a one-page handout", follows=first)
    assert list(map(role_of, server.requests)) == ["plan", "write", "check", "check", "rewrite"]
    assert "a handout" in server.requests[1].prompt and again.references == first.references
    assert [(s.text, s.support) for s in again.summary] == [
        ("You may have fewer attacks.", "supported")
    ]
    assert [each.text for each in again.withheld] == ["Take 50 mg."]


def test_a_first_question_has_no_evidence_to_reuse(serve_model, library):
    server = serve_model(playing(plan=PLAN | {"reuses": True}, write=f"{OLD} [1]"))
    answer = medmagi.ask(QUESTION, library=library, models=server.model())
    assert (len(answer.references), answer.plan.reuses) == (2, False)


def test_a_name_that_the_planner_copies_into_a_part_goes_no_further(serve_model, library):
    copied = {"points": ["risk for Ysolde Marchbanks"], "assumed": ["Ysolde is an adult"]}
    server = serve_model(playing(plan=PLAN | copied | {"form": "a letter to Ysolde Marchbanks"}))
    medmagi.ask(f"Ysolde Marchbanks, 81F. {QUESTION}", library=library, models=server.model())
    assert len(server.requests) == 3
    assert not any("Ysolde" in request.prompt for request in server.requests[1:])


def test_another_form_stands_under_the_panels_verdict_too(serve_model, library):
    handout = {"standalone": "Make a handout", "concepts": [], "form": "a handout", "reuses": True}
    script = playing(
        plan=in_turn(PLAN, handout),
        vote={"vote": "no", "quote": OLD, "reason": "Too little."},
        write=f"{OLD} [1]\nAnswer: yes",
    )
    first = medmagi.ask(QUESTION, library=library, models=serve_model(script).models("a", "b"))
    again = medmagi.ask("Turn that into a handout", follows=first)
    assert (first.disagrees, again.disagrees, again.decision.answer) == (True, True, "no")


@pytest.mark.slow
def test_older_work_is_searched_for_every_part(serve_model, serve_source):
    works = boolean_pubmed({"1": ("", OLD), "2": ("", SAFE)})
    serve_source("pubmed", lambda r: hits() if "3000" in str(r.params) else works(r))
    server = serve_model(
        playing(plan=IN_PARTS | {"period": "recent", "since": THIS_YEAR}, write=f"{OLD} [1]")
    )
    answer = medmagi.ask(QUESTION, sources="pubmed", models=server.model())
    assert ([each.id for each in answer.references], answer.plan.since) == (["1", "2"], None)


@pytest.mark.slow
def test_a_full_text_that_fails_is_named_though_another_came(serve_model, serve_source):
    hit = {"source": "MED", "abstractText": OLD, "isOpenAccess": "Y"}
    found = [hit | {"id": n, "pmcid": f"PMC{n}", "title": f"Trial {n}"} for n in "12"]
    whole = f"<article><body><p>{SAFE}</p></body></article>"

    def europe_pmc(request):
        if "fullText" in request.path:
            return Response(whole, 200 if "PMC1" in request.path else 503)
        return {"hitCount": 2, "resultList": {"result": found}}

    serve_source("europepmc", europe_pmc)
    read = reading(lambda text: {"bears": "direct", "missing": [1] * (SAFE not in text)})
    server = serve_model(playing(plan=PLAN | {"points": ["safety"]}, read=read, write=f"{OLD} [1]"))
    answer = medmagi.ask(QUESTION, sources="europepmc", models=server.model(), retries=0)
    assert {r.id: r.read for r in answer.references} == {"1": "whole", "2": "abstract"}
    assert sum("The full text of “Trial 2” could not be had" in note for note in answer.notes) == 1


@pytest.mark.slow
def test_a_name_that_only_the_planner_saw_for_one_is_in_no_further_search(
    serve_model, serve_source
):
    pubmed = serve_source("pubmed", boolean_pubmed({"1": ("", OLD), "2": ("", SAFE)}))
    copied = {"points": ["risk for Ysolde"], "searches": [[["zelvatrin"], ["ysolde", "fetus"]]]}
    server = serve_model(playing(plan=PLAN | copied, write=f"{OLD} [1]"))
    question = "does zelvatrin reduce migraine for ysolde"
    assert len(medmagi.ask(question, sources="pubmed", models=server.model()).references) == 2
    sent = [*(r.params for r in pubmed.requests), *(r.prompt for r in server.requests[1:])]
    assert "ysolde" not in str(sent).lower()


@pytest.mark.parametrize("period", ["", "since 2020", "zelvatrin reduce migraine"])
def test_a_year_that_the_question_does_not_ask_for_hides_no_paper(serve_model, library, period):
    server = serve_model(playing(plan=PLAN | {"period": period, "since": 2020}, write=f"{OLD} [1]"))
    answer = medmagi.ask(QUESTION, library=library, models=server.model())
    assert (len(answer.references), answer.plan.since) == (2, None)
