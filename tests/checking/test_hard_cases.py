"""Faults by kind: false text that passed, true text that failed, and pasted Markdown."""

import gc
import json
import weakref

import pytest

import medmagi
from benchmarks.checker import DATA
from medmagi.checking import quotes
from tests.support.documents import write_pdf
from tests.support.sources import write_library

DOSE = "Nausea occurred in 12% of patients."
TABLE = """| Group | Dose (mg/kg) | Interval (h) |
|---|---|---|
| Adults | 20 | 8 |
| Children | 15 | 6 |"""


@pytest.mark.parametrize(
    ("source", "claim", "support", "why"),
    [
        ("用量は０．５ｇである。", "５ｇである。", "unsupported", "0.5g"),
        ("用量は２．５ｍｇである。", "用量は２．", "contradicted", "2.5mg"),
        ("The dose is 23 mg.", "The dose is 2**3 mg.", "unsupported", "does not say 3 mg"),
        (
            "Do not:\n- Chew the tablets.\n\n- Crush the tablets.",
            "Crush the tablets.",
            "unchecked",
            "Do not:",
        ),
        ("## Don't\n\n- Crush the tablets.", "Crush the tablets.", "unchecked", "Don't"),
    ],
)
def test_a_copy_that_lost_its_context_is_flagged(source, claim, support, why):
    [sentence] = medmagi.check(claim, against=source).sentences
    assert sentence.support == support and why in sentence.reason


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("> 5 mg is toxic.", "5 mg is toxic."),
        ("5 mg is toxic.", "> 5 mg is toxic."),
        ("禁忌：\n・錠剤を砕く。", "錠剤を砕く。"),
        *((DOSE, f"## {heading}\n{DOSE}") for heading in ("Cures cancer", "Children", "Not true")),
    ],
)
def test_a_copy_that_lost_or_gained_its_context_is_not_verbatim(source, claim):
    result = medmagi.check(claim, against=source)
    assert (result.support, result.sentences[0].passage) == ("unchecked", None)


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("用量は０．５ｇである。", "用量は0.5gである。"),
        ("> 5 mg is toxic.", "> 5 mg is toxic."),
        (f"Do not:\n- Crush the tablets.\n\n{DOSE}", DOSE),
        (f"We found this:\n- {DOSE}", DOSE),
    ],
)
def test_a_faithful_copy_is_still_supported(source, claim):
    assert medmagi.check(claim, against=source).support == "supported"


def test_a_copy_of_a_list_item_names_the_line_that_it_stood_under():
    source = "Do not:\n- Chew the tablets.\n- Double a missed dose."
    [sentence] = medmagi.check("Double a missed dose.", source).sentences
    assert (sentence.support, "“Do not:”" in sentence.reason) == ("unchecked", True)


@pytest.mark.parametrize(
    ("source", "true", "false"),
    [
        ("Give 5 mg/kg.", "Use 5 mg for each kilogram.", "Use 5 mg in all."),
        ("Give 5 mg.", "Patients get 5 mg.", "Patients get 5 mg for every kg of weight."),
        ("Give 2-4 mg/kg.", "体重1kgにつき2〜4mgを投与する。", "体重1kgにつき2〜8mgを投与する。"),
        ("Infuse 3 mL/min.", "毎分3mLで点滴する。", "毎時3mLで点滴する。"),
        ("Give 5 mg q1h.", "Patients get it every hour.", "Patients get it weekly."),
        ("Give 5 mg twice daily.", "Patients get it daily.", "Patients get it hourly."),
        ("It is given weekly.", "毎週服用する。", "毎日服用する。"),
        ("Give 2 tablets.", "2錠を服用する。", "Patients swallow one tablet."),
        ("1 回 5 mg を 1 日 2 回投与する。", "Give 5 mg twice daily.", "Give 5 mg once daily."),
        (
            "Give 5 or 10 mg daily.",
            "The lower dose is 5 mg a day.",
            "The lower dose is 5 mg weekly.",
        ),
        ("Give 5, 10 or 20 mg.", "Doses start at 5 mg.", "Doses are 7 or 10 mg."),
        ("Give 5 mg. per kg daily.", "The dose is 5 mg/kg.", "The dose is 5 mg."),
        ("Give 5 mg./kg./day.", "The dose is 5 mg/kg daily.", "The dose is 5 mg daily."),
        ("Use was 30 mg against 18 mg.", "They used 12 mg less.", "They used 12 mg."),
        (TABLE, "Children get 15 mg/kg every 6 hours.", "Children get 15 mg every 6 hours."),
        ("| Low (mg) | High (mg) | Doses a day |\n|-|-|-|\n| 5 | 9 | 2 |", "5 mg bid", "5 mg tid"),
        ("Give 1 g every 6 hours.", "That is 4 g in 24 hours.", "That is 6 g in 24 hours."),
        (
            "Give 1 g every 4 to 6 hours, up to 4 g daily.",
            "Use 1 g q6h.",
            "Use 4 g every 4-6 hours.",
        ),
        ("1週間単位の投与量を6mgとする。", "週6mgを服用する。", "6mgを毎日服用する。"),
        ("1500mg 分3 毎食後。", "1回500mgを1日3回。", "1回1500mgを1日3回。"),
        ("Use 75 mg of tavorin or 325 mg of aspirin.", "Tavorin 75 mg.", "Tavorin 325 mg."),
        ("Take 2 inhalations at bedtime.", "Use 2 puffs once daily.", "Use 4 puffs once daily."),
        ("It holds 250 mg/5 ml.", "That is 50 mg/ml.", "That is 250 mg/ml."),
        (TABLE, "The dose for adults is 20 mg/kg.", "The dose for children is 20 mg/kg."),
        ("It was 3300 g. With placebo, 3100 g.", "It rose by 200 g.", "It rose by 300 g."),
        (TABLE, "Adults get 20 mg/kg every 8 hours.", "Adults get 20 mg/kg every 6 hours."),
        ("| Drug | Dose (mg/m2) |\n|---|---|\n| Z | 75 |", "Z is 75 mg/m2.", "Z is 75 mg."),
        ("Give 5 mg daily. Sachets hold 9 mg.", "Sachets are of 9 mg.", "Patients get 9 mg daily."),
    ],
)
def test_a_seat_that_approves_all_cannot_pass_a_wrong_dose(serve_model, source, true, false):
    entry = {"quote": source, "reason": "So it says.", "verdict": "supported"}
    models = serve_model(lambda request: dict.fromkeys(request.fields, entry)).models("a")
    assert medmagi.check(true, source, models=models).support == "supported"
    assert medmagi.check(false, source, models=models).support in ("unsupported", "contradicted")


@pytest.mark.parametrize("name", ["s.txt", "s.jsonl", "s.pdf"])
def test_a_chatbots_markdown_is_no_part_of_its_claims(cli, tmp_path, name):
    (tmp_path / "s.txt").write_text(DOSE)
    write_library(tmp_path / "s.jsonl", DOSE)
    write_pdf(tmp_path / "s.pdf", DOSE)
    (tmp_path / "a.md").write_text(
        "### 💊 Side effects and safety\n\n"
        "1. Nausea occurred in *12%* of __patients__.[^1]\n"
        "2. Nausea occurred in `12%` of patients ([Smith 2021](https://example.org/a(1)5)).\n"
        "3. Nausea occurred in **12%** of [patients](https://example.org/77).\n"
        "4. Nausea occurred in 12% of patients【4:0†source】.\n"
        "5. Nausea occurred in 12% of patients [3](https://example.org/77).\n\n"
        "[^1]: Smith J. Lancet 2021;397:12.\n",
        "utf-8",
    )
    result = cli("check", "--file", "a.md", "--against", name, "--json").json
    assert [sentence["support"] for sentence in result["sentences"]] == ["supported"] * 5


def test_clinical_paraphrases_pass_and_their_false_twins_are_flagged():
    lines = (DATA / "paraphrases-third.jsonl").read_text("utf-8").splitlines()
    true, false = (
        [
            medmagi.check(row[key], row["source"], save=False).support
            for row in map(json.loads, lines)
        ]
        for key in ("claim", "falsified")
    )
    assert true.count("unchecked") >= 0.95 * len(true)
    assert false.count("unchecked") <= 0.25 * len(false)


def test_a_files_name_given_as_the_claim_points_to_the_option(cli, tmp_path):
    (tmp_path / "a.md").write_text(DOSE)
    run = cli("check", "a.md", "--against", "a.md")
    assert run.code == 2
    assert "--file a.md" in run.err


def test_a_books_sentences_are_not_kept():
    assert quotes.source_text(DOSE) is quotes.source_text(DOSE)
    sentences = weakref.ref(quotes.source_text(f"{DOSE} " * (200_000 // len(DOSE))))
    gc.collect()
    assert sentences() is None


@pytest.mark.parametrize(
    ("claim", "support"),
    [
        ("Patients took ½ tablet daily (Smith et al., 2020).", "unchecked"),
        ("Patients took ½ tablet daily (Sato and Li 2019; Kim, 2021).", "unchecked"),
        ("Patients took ½ tablet daily (PMID: 12345678).", "unchecked"),
        ("Patients took ½ tablet daily (January 2020).", "unsupported"),
        ("Patients took ½ tablet daily.¹²", "supported"),
        ("Patients took 1/2 tablet daily.", "unchecked"),
        ("Patients took 1/4 tablet daily.", "contradicted"),
    ],
)
def test_a_citations_digits_are_no_figures(claim, support):
    assert medmagi.check(claim, "Patients took ½ tablet daily.").support == support


@pytest.mark.parametrize(
    ("source", "claim", "reason"),
    [
        ("Take 5 mg every day.", "Take 5 mg weekly.", "5 mg on another schedule"),
        ("Stop if eGFR ≤30.", "Stop if eGFR ≥30.", "“<”, not “>”"),
    ],
)
def test_the_reason_names_what_changed(source, claim, reason):
    assert reason in medmagi.check(claim, source).sentences[0].reason


@pytest.mark.parametrize(("dose", "support"), [(200, "unchecked"), (30, "unsupported")])
def test_a_columns_heading_holds_in_every_row(dose, support):
    table = (
        "| Drug | Over 50 mL/min | 10-50 mL/min |\n| --- | --- | --- |\n"
        "| Orvane | 400 mg | 200 mg |\n| Peltrix | 60 mg | 30 mg |"
    )
    assert medmagi.check(f"Orvane is {dose} mg at 10-50 mL/min.", table).support == support


def test_a_sentence_on_another_drug_and_dose_is_no_altered_copy():
    source = "| Drug | Dose |\n| Orvane | 20 mg |\n\nThe dose of peltrix is 75 mg."
    assert not medmagi.check("The dose of orvane is 20 mg.", source).sentences[0].doubts


def test_the_askers_clearance_may_gain_its_unit():
    claim, source = "At 20 mL/min the dose is 5 mg.", "Below 30 mL/min, give 5 mg."
    result = medmagi.check(claim, source, question="What dose at a clearance of 20?")
    assert result.support == "unchecked" and not result.sentences[0].doubts
