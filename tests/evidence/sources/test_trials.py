"""ClinicalTrials.gov over loopback HTTP: recorded replies, and synthetic ones for the rest."""

import json

import pytest

import medmagi
from medmagi.evidence.sources import trials
from tests.support.servers import DROP, HANG, Response, in_turn
from tests.support.sources import article, pubmed, searxng

HOPE = "Zelvatrin is an effective treatment for migraine."
STUDY = {
    "protocolSection": {
        "identificationModule": {"nctId": "NCT00000001", "briefTitle": "Zelvatrin in migraine"},
        "statusModule": {"overallStatus": "TERMINATED", "whyStopped": "Slow accrual."},
        "descriptionModule": {"briefSummary": HOPE},
        "conditionsModule": {"conditions": ["Migraine"]},
        "armsInterventionsModule": {"interventions": [{"name": "Zelvatrin"}]},
        "designModule": {"phases": ["PHASE2", "PHASE3"]},
    },
    "hasResults": False,
}


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(trials, "_SECONDS_APART", 0)


def search(query="zelvatrin migraine", **options):
    return medmagi.search(query, **{"sources": "trials", "retries": 0, **options})


@pytest.fixture
def recorded(shared, serve_source):
    def read(name):
        reply = json.loads((shared / "recorded/clinicaltrials" / f"{name}.json").read_bytes())
        serve_source("trials", lambda _: reply if "studies" in reply else {"studies": [reply]})
        return search()

    return read


@pytest.mark.parametrize(
    ("name", "count", "studies"),
    [
        ("search_page1", 21, 5),
        ("search_page2", None, 5),
        ("search_recruiting", 480, 3),
        ("search_intervention", 2924, 3),
    ],
)
def test_recorded_searches(recorded, name, count, studies):
    result = recorded(name)
    assert (result.sources[0].count, len(result.documents)) == (count, studies)
    assert {found.design for found in result.documents} == {"trial registration"}


def test_recorded_values(recorded):
    assert recorded("search_page1").documents[0].id == "NCT02710084"
    assert {found.notices[0] for found in recorded("search_recruiting").documents} == {"recruiting"}
    [stopped] = recorded("study_NCT02576665").documents
    # The recording does not say whether results are posted, so neither do we.
    assert (stopped.notices, stopped.year) == (["terminated"], 2016)
    assert "glioma [rHGG]" in stopped.text and "\\" not in stopped.text
    [observed] = recorded("study_NCT06604689").documents
    assert observed.text.startswith("NCT06604689 registers an observational study")


def test_a_registration_is_never_shown_as_a_result(serve_source):
    serve_source("trials", lambda _: {"studies": [STUDY]})
    page = ("https://clinicaltrials.gov/ct2/show/NCT00000001", "Zelvatrin", f"{HOPE} " * 20)
    serve_source("web", searxng(page))
    answer = medmagi.ask("Is zelvatrin effective for migraine?", sources=["trials", "web"])
    assert answer.summary == []
    [reference] = answer.references
    assert reference.notices == ["terminated", "no results posted"]
    assert "Slow accrual." in reference.text


def test_the_request(serve_source, monkeypatch):
    proxy = serve_source("web", lambda _: "")
    monkeypatch.setenv("http_proxy", proxy.url)
    server = serve_source("trials", in_turn(Response("", 429), {"studies": []}))
    [report] = search("gout", since=2021, retries=1).sources
    sent = server.requests[1]
    assert (report.status, sent.path, sent.params["query.term"]) == ("empty", "/studies", "gout")
    assert sent.params["filter.advanced"] == "AREA[StartDate]RANGE[2021-01-01,MAX]"
    assert (sent.headers["user-agent"], proxy.requests) == ("medmagi", [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Response("<html>Forbidden</html>", 403), "refused"),
        (Response("Error parsing query", 400), "Error parsing query"),
        (Response("", 302, {"Location": "http://127.0.0.1:9/"}), "HTTP 302"),
        ({"message": "down"}, "not search results"),
        ({"studies": [], "totalCount": 4}, "not search results"),
        (DROP, "unreachable"),
        (HANG, "timeout"),
    ],
)
def test_an_outage_is_never_zero_hits(serve_source, monkeypatch, reply, cause):
    monkeypatch.setenv("MEDMAGI_SOURCE_TIMEOUT", "1" if reply is HANG else "20")
    serve_source("trials", lambda _: reply)
    [report] = search().sources
    assert report.status == "error" and cause in report.error


NCT = "NCT02552212"
QUESTION = "Does certolizumab pegol help in axial spondyloarthritis?"


@pytest.fixture
def posted(shared, serve_source):
    whole = json.loads((shared / f"recorded/clinicaltrials/study_results_{NCT}.json").read_bytes())
    listed = {"studies": [{key: whole[key] for key in ("protocolSection", "hasResults")}]}

    def start(reply=whole):
        serve_source("trials", lambda request: reply if request.path.endswith(NCT) else listed)

    return start


def test_recorded_results_are_read_with_their_groups(posted):
    posted()
    answer = medmagi.ask(QUESTION, sources="trials")
    [trial] = answer.references
    assert trial.text.count(
        "Placebo (FAS), 7.0% (158 participants analysed); "
        "CZP 200 mg Q2W (FAS), 47.2% (159 participants analysed); "
        "Odds Ratio (OR) 15.231 (95% CI 7.336 to 31.623), p<0.001."
    )
    assert "Placebo (SS), 4 of 158; CZP 200 mg Q2W (SS), 8 of 159" in trial.text
    assert "sponsor's results, not peer reviewed" in trial.notices and "PLAN" not in trial.text


def test_a_groups_id_is_read_within_its_outcome(posted):
    posted()
    [trial] = search("certolizumab plasma concentration").documents
    assert "CZP 200 mg Q2W (SS), 50.5 (95% confidence interval 48.0 to 53.0, 148" in trial.text


def test_results_that_do_not_come_leave_the_registration(posted):
    posted(Response("", 503))
    result = search(QUESTION, retries=2)
    assert "were not read here" in result.documents[0].text
    assert f"The results of {NCT} were not read" in result.sources[0].notes[0]


def test_results_join_the_paper_of_their_trial_and_no_other(posted, serve_source):
    posted()
    said, trial = f"Certolizumab helped ({NCT}).", ["Randomized Controlled Trial"]
    records = {
        1: article(1, said, types=["Meta-Analysis"]),
        2: article(2, f"{said} So it did in NCT00000002.", types=trial),
        3: article(3, said, types=trial),
        4: article(4, said, types=trial),
    }
    serve_source("pubmed", pubmed(records))
    found = {each.id: each for each in search(QUESTION, sources=["pubmed", "trials"]).documents}
    assert [name for name, each in found.items() if "47.2%" in each.text] == ["3"]
    assert (len(found), found["3"].found_in) == (4, ["pubmed", "trials"])
    assert "Nonradiographic Axial Spondyloarthritis" in found["3"].text
    assert found["3"].text.startswith(f"{said}\n\n## Posted by the sponsor on ClinicalTrials.gov")


def test_a_query_that_is_too_complicated_is_shortened_unless_the_user_wrote_it(serve_source):
    def registry(request):
        if (words := len(request.params["query.term"].split())) > 9:
            return Response("Too complicated query", 400)
        return {"studies": [STUDY] * (words <= 3)}

    serve_source("trials", registry)
    words = (
        "zelvatrin migraine aura nausea photophobia vertigo insomnia asthma eczema gout anaemia "
        "hypertension diabetes obesity"
    )
    [report] = search(words).sources
    assert report.error is None and "zelvatrin" in report.query.split()
    assert len(report.query.split()) == 3 and "too long for the registry" in report.notes[0]
    assert "Too complicated" in search(" AND ".join(words.split())).sources[0].error


def test_a_hit_says_whether_its_trial_is_randomised(serve_source):
    def registry(request):
        is_asked = "DesignAllocation" in request.params["fields"].split(",")
        design = {"designModule": {"designInfo": {"allocation": "RANDOMIZED"}}} if is_asked else {}
        return {"studies": [STUDY | {"protocolSection": STUDY["protocolSection"] | design}]}

    serve_source("trials", registry)
    assert "ALLOCATION: Randomised." in search().documents[0].text
