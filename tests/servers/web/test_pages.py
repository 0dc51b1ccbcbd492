"""The pages, in Chromium."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

from medmagi.store import Store
from tests.servers.web.browsing import PHONE, assert_accessible, send
from tests.support.exams import number_in, write_suite
from tests.support.hosting import eventually
from tests.support.panels import FINDING, HOPE, NO, QUESTION, YES, Held
from tests.support.roles import judging, playing, reading
from tests.support.servers import HANG, refusal
from tests.support.sources import article, pubmed, write_library


def test_a_first_visit_with_no_model_shows_the_closest_passages(site, visit):
    page = visit(site())
    expect(page.locator(".no-model")).to_contain_text("You can search the sources now")
    expect(page.locator("button.primary")).to_have_text("Find passages")
    expect(page.locator(".audience")).to_contain_text("127.0.0.1:9")
    assert_accessible(page)
    page.get_by_role("link", name="Is vitamin C").click()
    expect(page.locator(".audience")).to_have_text("Nothing will leave this machine.")
    page.get_by_role("textbox", name="Question").press("Enter")
    expect(page.locator(".closest").first).to_contain_text(re.compile("2007.*500 mg a day", re.S))
    expect(page.locator(".mark")).to_have_count(0)
    expect(page.locator("main")).to_contain_text("With no model there is no answer")
    expect(page.locator(".audience")).to_have_text("Nothing will leave this machine.")
    for path in ("/council", "/debate"):
        page.goto(path)
        page.get_by_role("link", name="Set up a model").click()
        expect(page.locator("main")).to_contain_text("medmagi init")
    assert_accessible(page)


def test_an_answer_leads_with_its_bottom_line_and_draws_its_studies(
    site, serve_model, visit, tmp_path, screen
):
    result = "Zelvatrin cut migraine (RR 0.62, 95% CI 0.41-0.93)."
    effect = {"outcome": "attacks", "measure": "RR", "kind": "rr", "quote": result}
    effect |= {"estimate": 0.62, "low": 0.41, "high": 0.93}
    notes = reading(lambda _: {"bears": "direct", "quote": result, "results": [effect]})
    row = {"name": "Attacks", "results": [1, 2], "certainty": "low", "shows": "difference"}
    rows = [{**row, "finding": "It helps [1]."}]
    script = playing(
        read=notes, weigh=rows, write="It helps [1].", check=judging("supported", result)
    )
    library = write_library(tmp_path / "l.jsonl", result, f"A second trial agreed. {result}")
    page = visit(site(models=serve_model(script).model(), library=library), **screen)
    expect(page.locator(".audience")).to_contain_text(re.compile(r"about \d+ model calls"))
    send(page, "would Zelvo help my head")
    expect(page.locator(".status")).to_contain_text("Certainty: low")
    own = page.locator(".paragraph").get_by_role("img", name="checked only by the model")
    expect(own).to_be_visible()
    for fold in (".passages", ".studies"):
        quoted = page.locator(fold).get_by_text(result).first
        expect(quoted).to_be_hidden()
        page.locator(f"{fold} summary").click()
        expect(quoted).to_be_visible()
    dot, no_effect = (
        page.locator(f".plot {each}").first.bounding_box() for each in ("circle", ".none")
    )
    assert dot["x"] < no_effect["x"]
    assert_accessible(page)


def test_a_full_ask_fills_in_live_survives_a_reload_and_shows_its_sources(
    panel_site, serve_source, visit
):
    records = {"7": article("7", f"{FINDING} {HOPE}", "A trial.", ["Randomized Controlled Trial"])}
    source, held = serve_source("pubmed", pubmed(records)), Held(YES)
    draft = playing(write=f"{FINDING} [1]")
    client = panel_site({"a": NO, "b": NO, "c": held}, draft, sources=["pubmed"], library=None)
    page = visit(client, permissions=["clipboard-read", "clipboard-write"])
    hosts = [server.url.removeprefix("http://") for server in (source, client.models)]
    expect(page.locator(".host")).to_have_text(hosts)
    send(page, QUESTION)
    for _ in range(2):
        expect(page.locator(".stages")).to_contain_text("Searching (PubMed): 1 found")
        expect(page.locator(".plate .state")).to_have_text(["✕ No", "✕ No", "… thinking"])
        page.reload()
    assert_accessible(page)
    held.release()
    expect(page.locator(".status")).to_contain_text("Panel: No — 2 of 3")
    assert page.locator("section > h2").all_text_contents()[1:3] == [
        "Minority report: Yes",
        "References",
    ]
    mark = page.locator(".paragraph").get_by_role("img", name="supported", exact=True)
    expect(mark).to_be_visible()
    assert len([r for r in source.requests if "efetch" in r.path]) == 1
    assert_accessible(page)

    page.locator(".dissent .cite").press("Enter")
    expect(page.locator("dialog mark")).to_have_text(HOPE)
    expect(page.locator("dialog dd")).to_have_text(["2020", "randomised trial", "None on record"])
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(page.locator(".dissent .cite")).to_be_focused()

    page.get_by_text("Export").click()
    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert "Panel: No — 2 of 3**" in page.evaluate("navigator.clipboard.readText()")
    with page.expect_download() as download:
        page.get_by_role("link", name="References as RIS").click()
    assert "AN  - 7" in Path(download.value.path()).read_text()
    send(page, "And in smokers?")
    expect(page.locator(".read-as")).to_contain_text("zelvatrin")


def test_the_notice_of_hosts_follows_the_choices_and_a_refusal_loses_nothing(panel_site, visit):
    page = visit(panel_site({"a": NO}))
    expect(page.locator(".host")).to_have_count(1)
    page.get_by_label("a", exact=True).uncheck()
    expect(page.locator(".audience")).to_have_text("Nothing will leave this machine.")
    page.get_by_label("Library: notes").uncheck()
    send(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("No source is chosen")
    expect(page.get_by_role("textbox", name="Question")).to_have_value(QUESTION)
    expect(page.get_by_label("a", exact=True)).not_to_be_checked()


def test_a_citation_opens_its_own_passage_and_an_invented_one_is_no_link(
    panel_site, visit, tmp_path
):
    texts = [f"Cohort {name} had a stroke rate that zelvatrin did not reduce." for name in "ABC"]

    def draft(request):
        third = re.findall(r"Cohort \w [^.]+\.", request.prompt)[2:3]
        return f"{''.join(third)} [3] It halves mortality [7]."

    library = write_library(tmp_path / "l.jsonl", *texts)
    client = panel_site({"a": NO}, playing(write=draft), library=library)
    page = visit(client)
    send(page, QUESTION)
    true, invented = page.locator(".paragraph"), page.locator(".withheld")
    expect(true.locator(".cite")).to_have_text(["3"])
    expect(true).not_to_contain_text("mortality")
    expect(invented.get_by_role("img", name="unsupported")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("[7]")
    sentence = true.inner_text().partition("\xa0")[0]
    true.get_by_role("link").click()
    expect(page.locator("dialog mark")).to_have_text(sentence)
    exported = client.get(page.locator(".menu [data-copy]").get_attribute("data-copy")).text
    assert f"{sentence}** \\[3\\]" in exported and "\\[7\\]" not in exported


def test_a_split_vote_with_an_added_seat_and_then_a_tie(panel_site, visit):
    client = panel_site({"a": YES, "b": YES, "c": NO})
    page = visit(client, "/council")
    page.get_by_label("Vote Yes if").fill("tests pass")
    send(page, "Ship on Friday?")
    expect(page.locator(".headline")).to_have_text("Yes — 2 of 3")
    expect(page.locator(".triad .state")).to_have_text(["✓ Yes", "✓ Yes", "✕ No"])
    expect(page.locator(".side.no")).to_contain_text("The trial was null.")
    assert all("tests pass" in request.prompt for request in client.models.requests)
    assert_accessible(page)

    page.goto("/council")
    for _ in range(2):
        page.get_by_role("button", name="Add a seat").click()
    page.get_by_role("button", name="Remove this seat").last.click()
    page.get_by_label("Seat name").last.fill("Nurse")
    page.get_by_label("Persona").last.fill("You work nights.")
    page.locator("[name=seat_model]").last.select_option("c")
    assert_accessible(page)
    send(page, "Ship on Monday?")
    expect(page.locator(".headline")).to_contain_text("Tie")
    expect(page.locator(".side.no b")).to_have_text(["c", "Nurse (c)"])
    assert [r.model for r in client.models.requests if "work nights" in r.prompt] == ["c"]


def test_a_failed_seat_is_shown_as_failed_on_a_phone(panel_site, visit):
    page = visit(panel_site({"a": YES, "b": YES, "c": refusal(500, "down")}), "/council", **PHONE)
    assert_accessible(page)
    send(page, "Ship?")
    expect(page.locator(".headline")).to_have_text("Yes — 2 of 3, 1 failed (server)")
    expect(page.locator(".plate.failed")).to_contain_text("failed")
    assert_accessible(page)


def test_a_debate_shows_rounds_side_by_side_and_marks_a_change_of_mind(panel_site, visit):
    def draft(request):
        return "Answer: b" if request.model == "b" and "AI-1" not in request.prompt else "Answer: a"

    page = visit(panel_site({"a": NO, "b": NO}, draft), "/debate")
    page.get_by_label("Choices, one a line").fill("Protamine\n\nNaloxone\n")
    assert_accessible(page)
    send(page, "Which drug reverses heparin?")
    expect(page.locator(".headline")).to_contain_text("a. Protamine")
    page.get_by_text("Round 2: a ×2").click()
    expect(page.get_by_text("Changed its mind from “b. Naloxone”")).to_be_visible()
    first, second = (each.bounding_box() for each in page.locator(".round").all())
    assert first["y"] == second["y"] and first["x"] < second["x"]
    assert_accessible(page)


def test_cancel_stops_a_silent_seat_and_the_next_question_works(panel_site, visit):
    votes = {"a": YES, "b": NO, "c": HANG}
    client = panel_site(votes, rounds=3)
    page = visit(client, "/council")
    send(page, "Ship?")
    expect(page.locator(".plate .state")).to_have_text(["✓ Yes", "✕ No", "… thinking"])
    eventually(lambda: len(client.models.requests) == 3)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".headline")).to_contain_text("stopped before the panel finished")
    expect(page.locator("main")).not_to_contain_text("failed")
    assert len(client.models.requests) == 3
    votes["b"] = votes["c"] = YES
    page.reload()
    page.get_by_role("link", name="Council").click()
    send(page, "Ship now?")
    expect(page.locator(".headline")).to_contain_text("unanimous")


def test_the_page_names_the_model_that_is_being_waited_for(panel_site, visit, monkeypatch):
    monkeypatch.setattr("medmagi.models.timeouts._LONG_WAIT_SECONDS", 0.5)
    page = visit(panel_site({"a": YES, "mute": HANG}), "/council")
    send(page, "Ship?")
    expect(page.get_by_text("Waiting for mute: no reply yet")).to_be_visible()


def test_a_deadline_ends_the_wait(panel_site, visit):
    page = visit(panel_site({"a": HANG, "b": HANG}, timeout=0.5), "/council")
    send(page, "Ship?")
    expect(page.locator(".headline")).to_contain_text("2 failed (timeout)")


def test_enter_that_confirms_japanese_input_does_not_send(site, visit, tmp_path, screen):
    note = "高齢者ではゼルバトリンを≥5 µg 減量する。"
    page = visit(site(library=write_library(tmp_path / "l.jsonl", note)), **screen)
    field, ime = page.get_by_role("textbox", name="Question"), page.context.new_cdp_session(page)
    page.evaluate("addEventListener('submit', () => sessionStorage.sent = 1)")
    field.fill("ゼルバトリンの")
    ime.send("Input.imeSetComposition", {"text": "げん", "selectionStart": 2, "selectionEnd": 2})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    ime.send("Input.insertText", {"text": "減量"})
    # Safari's order: the composition has ended by the time that its Enter arrives.
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    ime.send("Input.dispatchKeyEvent", enter)
    expect(field).to_have_value("ゼルバトリンの減量")
    assert page.evaluate("sessionStorage.sent") is None
    field.press("Enter")
    expect(page.locator(".closest")).to_contain_text(note)
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    assert_accessible(page)
    page.get_by_role("link", name="English").click()
    expect(page.get_by_role("button", name="Copy with references")).to_be_visible()


def test_outside_text_stays_text_on_every_page(panel_site, serve, visit, tmp_path):
    images = serve(lambda request: "")
    dose = "2~4 mg, then 6~8 mg if eGFR <60 and age >65"
    markup = f'"></textarea><img src=x onerror=alert(1)> [go](javascript:void(0)) ![]({images.url})'
    text = f"Zelvatrin reduces stroke at {dose} {markup}"
    record = {"id": "1", "title": markup, "text": text, "url": "javascript:alert(1)"}
    (library := tmp_path / "marked.jsonl").write_text(json.dumps(record))
    held = Held({"vote": "yes", "reason": text, "citation": 1, "quote": text})
    page = visit(panel_site({"a": held, "b": held}, f"{text} [1]", library=library))

    def assert_inert(selector, shown):
        expect(page.locator(selector).first).to_contain_text(shown)
        assert page.locator(":is(main, dialog) img, [href^='javascript']").count() == 0

    send(page, f"Does zelvatrin reduce stroke at {dose} {markup}?")
    expect(page.locator(".plate")).to_have_count(2)
    assert_inert("h1", markup)
    held.release()
    assert_inert(".paragraph", dose)
    assert_inert(".panel:has(.item)", text)
    page.locator(".references a").click()
    assert_inert("dialog", text)
    page.goto("/history")
    assert_inert(".history", "<img src=x onerror=alert(1)>")
    page.get_by_role("searchbox").fill(markup)
    page.keyboard.press("Enter")
    page.wait_for_url("**/history?*")
    assert_inert(".history", dose)
    assert images.requests == []


def test_history_searches_reopens_exports_and_deletes(site, library, visit, home):
    client = site(library=library)
    for question in (QUESTION, "Is zelvatrin safe for smokers?"):
        client.post("/api/v1/ask", json={"question": question})
    page = visit(site(library=library), "/history")
    assert_accessible(page)
    page.get_by_role("searchbox").fill("DOES STROKE")
    page.keyboard.press("Enter")
    expect(page.locator(".history .title")).to_have_text([QUESTION])
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert json.loads(Path(download.value.path()).read_bytes())["question"] == QUESTION
    page.get_by_role("link", name=QUESTION).click()
    expect(page.locator(".closest")).to_contain_text(FINDING)
    page.go_back()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator(".empty")).to_contain_text("No run holds those words")
    page.goto("/history")
    expect(page.locator(".history .title")).to_have_text(["Is zelvatrin safe for smokers?"])
    assert len(Store(home).runs()) == 1


def test_a_browser_signs_in_and_arrives_where_it_was_going(site, visit):
    page = visit(site(token="TESTTOKEN-0123456789"), "/history", locale="ja")
    assert_accessible(page)
    page.get_by_label("アクセストークン").fill("TESTTOKEN-0123456789")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("履歴")


def test_a_bench_run_opens_its_report(site, visit, cli, serve_model, tmp_path):
    def reply(request):
        return "<img src=x onerror=alert(1)>\n" * 40 + f"Answer: {'ab'[number_in(request)]}"

    models = [f"-m{model}" for model in serve_model(reply).models("a", "b")]
    assert cli("bench", "run", write_suite(tmp_path / "s", 2), *models).code == 0
    page = visit(client := site(), "/history")
    page.locator(".history .title").click()
    assert_accessible(page)
    page.get_by_role("link", name="Open the report").click()
    expect(page.get_by_role("heading", name="Transcripts")).to_be_visible()
    expect(page.locator("body")).to_contain_text("<img src=x onerror=alert(1)>")
    # The sandbox would keep axe-core from running, so it gets the same page without one.
    report = client.get(page.url).text.replace("<details", "<details open")
    for options in ({}, PHONE):
        copy = visit(client, bypass_csp=True, **options)
        copy.set_content(report)
        assert_accessible(copy)
