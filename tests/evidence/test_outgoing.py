"""Search services get terms without identifiers, by every path."""

import json
from urllib.parse import unquote_plus

import pytest

import medmagi
from tests.support.boolean_pubmed import boolean_pubmed
from tests.support.labels import label, openfda, rxnorm
from tests.support.roles import PLAN, asked, playing
from tests.support.servers import Response
from tests.support.sources import hits, searxng, write_library

CASE = "Ysolde Marchbanks, MRN 7730412, 81F, 48 kg. Does zelvatrin reduce migraine?"
PRIVATE = ("ysolde", "marchbanks", "7730412")


class Services:
    """Every kind of search service, each on loopback."""

    def __init__(self, serve_source):
        replies = {
            "web": searxng(),
            "pubmed": lambda _: hits(),
            "europepmc": lambda _: {"hitCount": 0},
            "openalex": lambda _: {"meta": {"count": 0}, "results": []},
            "trials": lambda _: {"studies": []},
            "labels": openfda(label("ZELVA", "zelvatrin")),
            "rxnorm": rxnorm(),
            "dailymed": lambda _: "<spls/>",
            "tools": lambda _: {"status": "success", "results": []},
        }
        self.servers = {name: serve_source(name, reply) for name, reply in replies.items()}
        self.names = [*list(replies)[:6], self.servers["tools"].url]

    def heard(self, *names):
        requests = (r for name in names or self.servers for r in self.servers[name].requests)
        said = (f"{r.path} {r.params} {r.body} {r.headers.get('medmagi-hints')}" for r in requests)
        text = unquote_plus(" ".join(said))
        return text.encode("ascii", "backslashreplace").decode("unicode_escape", "ignore").lower()


@pytest.fixture
def services(serve_source, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "for-the-faster-pace")
    return Services(serve_source)


@pytest.fixture
def cases(shared):
    lines = (shared / "cases/questions/identifiers.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def copying(request):
    """A weak planner, which copies every word of the question into each part of its plan."""
    question = request.prompt.rpartition("<question>")[2].partition("</question>")[0].strip()
    words = question.split()
    concepts = [[" ".join(words[n : n + 2]), *words[n : n + 2]] for n in range(0, 10, 2)]
    return {"standalone": question, "closed": True, "drugs": words[:8], "concepts": concepts}


@pytest.mark.parametrize("planner", [None, lambda _: Response("", 500), copying])
def test_no_private_word_reaches_a_service(services, cases, serve_model, planner):
    models = serve_model(planner).model() if planner else []
    for case in (case for case in cases if "private" in case):
        medmagi.search(case["question"], sources=services.names, models=models, retries=0)
        assert [word for word in case["private"] if word in services.heard()] == []
    assert "warfarin" in services.heard("web") or planner is copying


def test_proper_names_that_identify_nobody_are_searched(services, cases):
    for case in (case for case in cases if "searched" in case):
        medmagi.search(case["question"], sources=["web", "pubmed"])
        assert all(case["searched"] in services.heard(name) for name in ("web", "pubmed"))


@pytest.mark.slow
@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("job", ["ask", "search", "vote"])
def test_every_job_sends_terms_alone(services, serve_model, job, refine):
    model = serve_model(playing()).model()
    getattr(medmagi, job)(CASE, sources=["web", "pubmed"], models=model, refine=refine)
    assert "zelvatrin" in services.heard()
    assert not any(word in services.heard() for word in PRIVATE)


def test_labels_get_only_the_drugs_that_the_plan_names(services, serve_model):
    model = serve_model(playing(plan=PLAN | {"drugs": ["zelvatrin"]})).model()
    assert medmagi.search(CASE, sources="labels", models=model).documents
    assert "migraine" not in services.heard()


def test_a_plan_that_names_no_drug_asks_for_no_label(services, serve_model):
    plan = {"standalone": "What causes migraine?", "drugs": [], "concepts": [["migraine"]]}
    model = serve_model(playing(plan=plan)).model()
    result = medmagi.search("What causes migraine?", sources="labels", models=model)
    assert (services.heard(), "names no drug" in result.sources[0].notes[0]) == ("", True)


def test_the_operating_room_is_no_operator(services, serve_model):
    server = serve_model(playing())
    question = "She is going to the OR tomorrow. Does zelvatrin reduce migraine?"
    medmagi.search(question, sources="pubmed", models=server.model())
    assert asked(server, "plan") and "tomorrow" not in services.heard()


def test_where_a_name_cannot_be_told_from_a_drug_only_the_library_is_searched(services, tmp_path):
    library = write_library(tmp_path / "l.jsonl", "Warfarin needs monitoring.")
    result = medmagi.search("Is warfarin safe for Qwembe?", sources="web", library=library)
    assert (services.heard(), len(result.documents)) == ("", 1)
    assert "Qwembe. Give search terms" in result.sources[0].error


def test_quotation_marks_send_a_doubtful_name_but_no_pasted_case(services):
    medmagi.search('"Foley" infection', sources="web")
    medmagi.search('"Ysolde Marchbanks warfarin dose"', sources="web")
    sent = [request.params["q"] for request in services.servers["web"].requests]
    assert sent == ["Foley infection", "warfarin dose"]


def test_what_was_left_out_is_named(services):
    [report] = medmagi.search(CASE, sources="web").sources
    assert report.notes == ["Not sent, as it may identify someone: Ysolde Marchbanks, MRN 7730412."]


def test_a_follow_up_with_no_model_borrows_no_name(services):
    earlier = medmagi.ask(CASE, sources="web")
    medmagi.ask("and what dose for her?", sources="web", follows=earlier)
    assert "zelvatrin" in services.servers["web"].requests[1].params["q"]
    assert not any(word in services.heard() for word in PRIVATE)


def test_a_search_to_file_that_names_someone_is_refused(services, tmp_path):
    with pytest.raises(medmagi.InputError, match="Nothing was sent"):
        medmagi.search(CASE, all=True, out=tmp_path / "hits.ris")
    assert services.heard() == ""
    medmagi.search("Marchbanks Y[au] AND migraine", all=True, out=tmp_path / "hits.ris")
    assert "marchbanks y[au]" in services.heard()


@pytest.mark.slow
def test_the_commonest_words_are_the_first_to_go(serve_source):
    papers = {"1": ("", "Statins and dementia."), "2": ("", "To keep decay away from bodies.")}
    server = serve_source("pubmed", boolean_pubmed(papers))
    result = medmagi.search("can statins keep dementia away", sources="pubmed")
    assert "statins dementia" in [request.params.get("term") for request in server.requests]
    assert ([each.id for each in result.documents], result.related) == (["1"], [])


@pytest.mark.slow
def test_a_long_case_is_loosened_to_its_rarest_words(serve_source):
    serve_source("pubmed", boolean_pubmed({"1": ("", "Propranolol shrinks a haemangioma.")}))
    case = "A girl has a haemangioma of the upper eyelid and a cough. Is propranolol wise?"
    [report] = medmagi.search(case, sources="pubmed").sources
    assert report.query == "haemangioma propranolol"


@pytest.mark.parametrize(
    ("question", "term", "is_sent"),
    [
        ("Malaria prophylaxis in Kenya?", "Kenya", True),
        ("Does Yasmin cause malaria?", "Yasmin", True),
        ("Is LY3298176 effective in malaria?", "LY3298176", True),
        ("Is malaria prophylaxis safe for Jennifer?", "Jennifer", False),
        ("Ottoline Farraday malaria dose", "Ottoline Farraday", False),
        ("Should Yasmin take her malaria tablets?", "Yasmin", False),
        ("Malaria prophylaxis in Kenya, MRN 7730412?", "Kenya", False),
    ],
)
def test_a_plan_may_take_a_name_for_a_term_where_nothing_marks_a_person(
    services, serve_model, question, term, is_sent
):
    plan = {"standalone": question, "drugs": [], "concepts": [[term], ["malaria"]]}
    model = serve_model(playing(plan=plan)).model()
    [report] = medmagi.search(question, sources="web", models=model).sources
    assert (term.lower() in services.heard(), bool(report.notes)) == (is_sent, not is_sent)


def test_a_refused_search_reports_no_query(services):
    [report] = medmagi.search("Is warfarin safe for Qwembe?", sources="web").sources
    assert report.error.startswith("Nothing was sent")
    assert (report.query, report.queries) == ("", [])
