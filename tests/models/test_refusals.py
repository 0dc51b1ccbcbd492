"""Servers that refuse a request's address, size or schema, each in its own words."""

import pytest

import medmagi
from tests.support.roles import asked, playing
from tests.support.servers import Response, refusal
from tests.support.sources import write_library

YES = {"vote": "yes"}


def over_the_quota(status, most):
    def refuse(request):
        wanted = len(request.body) // 4 + request.json.get("max_tokens", 0)
        said = f"Request too large on tokens per minute (TPM): Limit {most}, Requested {wanted}."
        return refusal(status, said, code="rate_limit_exceeded") if wanted > most else None

    return refuse


def over_the_context(request):
    read = len(request.body) // 4
    said = f"Cannot truncate prompt with n_keep ({read}) >= n_ctx (3072)"
    return Response({"error": said}, 400) if read > 3072 else None


def test_an_unknown_path_answered_with_200_is_not_retried_and_names_v1(serve_model):
    server = serve_model(lambda _: Response({"error": "Unexpected endpoint or method."}))
    ballots = medmagi.vote("Start velotrex?", models=f"openai:m@{server.url}").rounds[0]
    assert len(server.requests) == 3 and all("ends in /v1" in b.error for b in ballots)


def test_a_limit_that_a_cap_added_is_lowered_to_fit_a_minutes_quota(serve_model):
    server = serve_model(lambda request: over_the_quota(413, 6000)(request) or YES)
    assert medmagi.vote("Start?", models=server.model(), max_tokens=200_000).counts == {"yes": 3}


@pytest.mark.parametrize("refuse", [over_the_quota(429, 3000), over_the_context])
def test_evidence_is_refitted_to_the_size_that_a_refusal_names(serve_model, tmp_path, refuse):
    script = playing(write="Velotrex eased gout [1].")
    server = serve_model(lambda request: refuse(request) or script(request))
    texts = [f"Velotrex eased gout. Trial {n} was long. " + "It went on. " * 300 for n in range(6)]
    library = write_library(tmp_path / "l.jsonl", *texts)
    answer = medmagi.ask("Velotrex in gout?", library=library, models=server.model(), refine=False)
    assert (len(answer.studies), answer.summary[0].text) == (6, "Velotrex eased gout.")
    assert not [note for note in answer.notes if "schema" in note]


def test_a_schema_is_not_blamed_for_a_refusal_that_outlasts_it(serve_model):
    decision = medmagi.vote("Start?", models=serve_model(lambda _: refusal(400, "No.")).model())
    assert decision.failed and decision.notes == []


def test_schemas_stay_small_and_one_that_is_refused_costs_no_other(serve_model, tmp_path):
    def script(request):
        if "level" in request.fields:
            return refusal(400, "The compiled grammar is too large")
        return playing(
            write=" ".join(f"Velotrex helped in way {c} [1]." for c in "ABCDEFGHIJKLMNO")
        )(request)

    server = serve_model(script)
    library = write_library(tmp_path / "l.jsonl", *[f"Velotrex helped {n}." for n in range(4)])
    medmagi.ask("Does velotrex help?", library=library, models=server.model(), refine=False)
    assert asked(server, "check")
    assert all(len(str(request.schema)) < 2000 for request in server.requests)
