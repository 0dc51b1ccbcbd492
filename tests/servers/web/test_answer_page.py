"""An answer's page, copy and exports say the same, also when the run went wrong."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from medmagi.results import Plan
from medmagi.store import Store
from tests.servers.web.browsing import assert_accessible, send
from tests.support.answers import ANSWER, ROW, changed, checked
from tests.support.documents import write_pdf
from tests.support.hosting import eventually
from tests.support.panels import FINDING, QUESTION
from tests.support.roles import asked, playing, reading
from tests.support.servers import HANG, refusal
from tests.support.sources import article, pubmed, write_library

BLAME = ("failed", "could not", "in round", "No evidence", "Nothing that was found")
CLIPBOARD = ["clipboard-read", "clipboard-write"]


def everywhere(client, run_id):
    """The text of the page down to its form, of the copy, and of each export."""
    page = client.get(f"/runs/{run_id}").text.partition("<main")[2].partition("<form")[0]
    exports = (f"/api/v1/runs/{run_id}/export?format={each}" for each in ("md", "html"))
    return [unescape(page), *(client.get(each).text for each in (f"/runs/{run_id}/note", *exports))]


def stored(home, answer):
    Store(home).begin("run", "ask", answer.question)
    Store(home).finish("run", answer.model_dump_json())
    return "/runs/run"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hanging", "stopped"),
    [
        ("search", "Searching (PubMed). Not reached: Reading, Writing, Checking."),
        ("read", "Reading. Not reached: Writing, Checking."),
        ("write", "Writing"),
        ("check", "Checking."),
    ],
)
def test_a_cancelled_run_says_where_and_blames_nothing(
    site, serve_model, serve_source, hanging, stopped
):
    found = pubmed({"1": article("1", FINDING)})
    source = serve_source("pubmed", (lambda _: HANG) if hanging == "search" else found)
    hung = dict.fromkeys([hanging, "vote"], HANG)
    models = serve_model(playing(**{"write": "It did not help [1].", **hung}))
    client = site(models=models.models("a", "b"), sources=["pubmed"])
    run = client.post("/api/v1/ask?wait=false", json={"question": QUESTION}).json()
    eventually(lambda: source.requests if hanging == "search" else asked(models, hanging))
    client.post(f"{run['result']}/cancel")
    for shown in everywhere(client, run["result"].rpartition("/")[2]):
        assert shown.count("This run was cancelled.") == 1
        assert all(each in shown for each in ("Stopped during: ", stopped))
        assert [each for each in BLAME if each in shown] == []


@pytest.mark.slow
def test_a_run_cancelled_while_indexing_blames_nothing(site, serve_model, serve, library):
    embedder = serve(lambda _: HANG)
    model = serve_model(playing()).model()
    client = site(models=model, library=library, embedder=f"openai:e@{embedder.url}/v1")
    run = client.post("/api/v1/ask?wait=false", json={"question": QUESTION}).json()
    eventually(lambda: embedder.requests)
    client.post(f"{run['result']}/cancel")
    for shown in everywhere(client, run["result"].rpartition("/")[2]):
        assert re.search("This run was cancelled. Stopped during: .*Not reached: .*Writing", shown)
        assert [each for each in BLAME if each in shown] == []


@pytest.mark.slow
def test_a_capped_run_says_so_and_blames_nothing(site, serve_model, library):
    client = site(models=serve_model(playing()).model(), library=library, max_calls=1)
    run_id = client.post("/api/v1/ask", json={"question": QUESTION}).json()["run_id"]
    for shown in everywhere(client, run_id):
        assert "This run reached its cap. Stopped during: Reading." in shown
        assert [each for each in BLAME if each in shown] == []


@pytest.mark.slow
def test_a_follow_up_whose_plan_failed_says_so_at_the_top(site, serve_model, library):
    def plan(request):
        whole = {"standalone": QUESTION, "concepts": [["zelvatrin"]]}
        return refusal(500, "down") if "smokers" in request.prompt else whole

    model = serve_model(playing(plan=plan, write=f"{FINDING} [1]")).model()
    client = site(models=model, library=library)
    first = client.post("/api/v1/ask", json={"question": QUESTION}).json()["run_id"]
    body = {"question": "And in smokers?", "follows": first}
    second = client.post("/api/v1/ask", json=body).json()["run_id"]
    warning = "No model read this follow-up together with the earlier question"
    assert not any(warning in shown for shown in everywhere(client, first))
    for shown in everywhere(client, second):
        assert shown.index(warning) < shown.rindex("Certainty: low")
    assert client.get(f"/runs/{second}/note").text.splitlines()[1].startswith(f"  ! {warning}")


@pytest.mark.slow
def test_three_pages_of_one_trial_are_one_study_and_one_record(site, serve_model, tmp_path):
    said = [f"Zelvatrin eased migraine in ward {name}." for name in ("one", "two", "three")]
    pdf = write_pdf(tmp_path / "trial.pdf", f"Copyright 2015 The Authors.\n{said[0]}", *said[1:])
    read = reading(lambda _: {"bears": "direct", "quotes": said})
    script = playing(read=read, write=" ".join(f"{each} [1]" for each in said))
    client = site(models=serve_model(script).model(), library=pdf)
    answer = client.post("/api/v1/ask", json={"question": QUESTION}).json()
    assert (len(answer["studies"]), len(answer["references"])) == (1, 1)
    assert all("pages 1, 2, 3" in shown for shown in everywhere(client, answer["run_id"]))
    ris = client.get(f"/api/v1/runs/{answer['run_id']}/export?format=ris").text
    assert (ris.count("TY  - "), re.findall(r"PY  - (\d+)", ris)) == (1, ["2015"])


@pytest.mark.slow
def test_with_no_model_an_answer_leads_to_setting_one_up_and_its_copy_does_not(site, library):
    client = site(library=library)
    run_id = client.post("/api/v1/ask", json={"question": QUESTION}).json()["run_id"]
    page, *shared = everywhere(client, run_id)
    assert 'href="/setup"' in page and "Get the answer" not in client.get(f"/runs/{run_id}").text
    assert all("takes a model." in text and "Set up" not in text for text in shared)


@pytest.mark.parametrize("reuses", [False, True])
def test_only_a_follow_up_that_searched_says_what_it_searched_as(site, home, reuses):
    plan = Plan(standalone=QUESTION, reuses=reuses)
    address, client = stored(home, changed(read_as=QUESTION, plan=plan)), site()
    for page in (address, "/history"):
        assert ("Searched as" in client.get(page).text) != reuses


def test_the_key_to_the_marks_stands_with_the_answer(site, home):
    opening, _, rest = site().get(stored(home, ANSWER)).text.partition("</section>")
    assert "✓ supported by the cited source" in opening and "✓ supported by" not in rest


def test_the_outcomes_fit_the_screen_and_a_copy_keeps_what_makes_a_row_safe(
    site, home, visit, screen
):
    row = checked(ROW, ROW, heading="Dosage › Who | Dose", doubts=["It is for adults."])
    address = stored(home, changed(summary=[*ANSWER.summary, row]))
    page = visit(site(), address, permissions=CLIPBOARD, **screen)
    expect(page.locator(".outcomes tbody tr").first).to_contain_text("114 fewer per 1,000")
    assert_accessible(page)
    page.get_by_role("button", name="Copy with references").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    note = page.evaluate("navigator.clipboard.readText()")
    for kept in ("Who: Adults; Dose: 5 mg daily [1]", "under “Dosage”", "for adults.", "114 fewer"):
        assert kept in note
    assert "|" not in note


def test_copy_with_the_server_stopped_says_so_and_keeps_the_page(site, home, visit):
    page = visit(site(), stored(home, ANSWER), permissions=CLIPBOARD)
    page.context.set_offline(True)
    page.get_by_role("button", name="Copy with references").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was copied")
    expect(page.locator(".paragraph")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Copy with references").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_form_asks_for_an_answer_from_each_source_and_shows_the_skim(
    site, serve_model, serve_source, visit, tmp_path
):
    serve_source("pubmed", pubmed({"1": article("1", FINDING)}))
    library = write_library(tmp_path / "l.jsonl", *(f"{FINDING} Ward {n}." for n in range(30)))
    models = serve_model(playing(read=HANG))
    page = visit(site(models=models.model(), library=library, sources=["pubmed"]))
    page.get_by_label("An answer from each source too").check()
    send(page, QUESTION)
    expect(page.locator(".stages")).to_contain_text("Choosing what to read")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".request")).to_contain_text("An answer from each source too")
