"""Drug labels over loopback HTTP: recorded replies, and synthetic ones where none was recorded."""

import json

import pytest

import medmagi
from medmagi.evidence import service
from medmagi.evidence.sources.labels import services as fda
from medmagi.evidence.sources.labels.services import read_titles
from medmagi.report import outline
from medmagi.report.text import to_text
from tests.support.labels import label, openfda, rxnorm
from tests.support.roles import asked, judging, playing
from tests.support.servers import HANG, Response
from tests.support.sources import article, pubmed

LIPITOR = "c6e131fe-e7df-4876-83f7-9156fc4e8228"
TABLE = """<table><caption>Table 1: Dosage in renal impairment</caption>
    <thead><tr><th>Creatinine clearance (mL/min)</th><th>Dose (mg)</th><th>Frequency</th></tr>
    </thead>
    <tbody><tr><td>≥ 60</td><td>100</td><td>twice daily</td></tr>
    <tr><td>30 to 59</td><td>50</td><td>twice daily</td></tr>
    <tr><td>&lt; 30</td><td>25</td><td>once daily</td></tr></tbody></table>"""
ZELVA = label(
    "ZELVA",
    "zelvatrin hydrochloride",
    "2 DOSAGE AND ADMINISTRATION 2.1 Migraine The recommended dosage is 100 mg twice daily. "
    "2.2 Renal Impairment Reduce the dosage as shown. Table 1: Dosage in renal impairment "
    "Creatinine clearance (mL/min) Dose (mg) Frequency ≥ 60 100 twice daily 30 to 59 50 twice "
    "daily < 30 25 once daily 2.3 Pediatric Patients The dosage is 40 mg/m 2 once daily.",
    dosage_and_administration_table=TABLE,
    boxed_warning="WARNING: LIVER FAILURE Zelvatrin can cause liver failure.",
)
ROW = "| < 30 | 25 | once daily |"
IN_RENAL_FAILURE = "What is the dose of Zelva at a creatinine clearance of 20?"


@pytest.fixture
def shelf(serve_source, monkeypatch):
    def stock(*labels, **names):
        monkeypatch.delenv("MEDMAGI_DAILYMED_URL")
        serve_source("rxnorm", rxnorm(**names))
        return serve_source("labels", openfda(*labels))

    return stock


@pytest.fixture
def recorded(shared):
    return lambda name: (shared / "recorded" / name).read_bytes()


@pytest.fixture
def real_shelf(recorded, shelf):
    names = ("adderall", "otc_dose_table", "repackager", "two_hits_trimmed")
    replies = [json.loads(recorded(f"openfda/label_{name}.json")) for name in names]
    shelf(*(each for reply in replies for each in reply["results"]), zestril=["lisinopril"])


def search(question, **options):
    return medmagi.search(question, sources="labels", retries=0, **options)


def brands(question, **options):
    return [found.title.partition(" (")[0] for found in search(question, **options).documents]


def notes(result):
    return "\n".join(result.sources[0].notes)


def test_recorded_label_with_a_boxed_warning_in_three_parts(real_shelf):
    [found] = search("Does Adderall have a boxed warning?").documents
    assert (found.date, found.venue) == ("2013-12-18", "Barr Laboratories Inc.")
    assert found.notices[1].startswith("boxed warning: AMPHETAMINES HAVE A HIGH POTENTIAL")
    assert "dextroamphetamine saccharate, amphetamine aspartate" in found.title
    for part in ("POTENTIAL FOR ABUSE", "Heart-Related Problems", "federally controlled"):
        assert part in found.text.partition("## Indications")[0]


def test_recorded_dose_table_keeps_each_dose_in_its_row(real_shelf):
    [found] = search("Tylenol Cold dose").documents
    assert "| adults and children 12 years and over | - take 30 mL (2 TBSP)" in found.text
    assert "| children under 12 years | ask a doctor |" in found.text
    assert found.text.count("every 4 hours") == 1
    assert brands("Tylenol dose") == brands("acetaminophen dose") == []


def test_recorded_short_label_is_read_with_its_warnings(real_shelf):
    text = search("Tylenol Cold dose").documents[0].text
    assert "Liver warning" in text and "325 mg" in text


def test_recorded_table_that_ran_together_is_left_out_and_named(real_shelf):
    result = search("lisinopril dose in renal impairment")
    [found] = result.documents
    assert "3010" not in found.text and "10305" not in found.text
    assert "the recommended initial dose is 2.5 mg" in found.text and "garbled" in notes(result)
    # It has no section on interactions: they are among the precautions.
    assert "Lithium toxicity" in search("lisinopril with lithium").documents[0].text


def test_recorded_first_hit_is_another_product(recorded, shelf, serve_source):
    shelf()
    serve_source("labels", lambda _: recorded("openfda/label_two_hits_trimmed.json"))
    assert brands("Keytruda dose") == brands("pembrolizumab dose") == ["KEYTRUDA"]
    assert brands("Keytruda Qlex dose") == ["KEYTRUDA QLEX"]


@pytest.mark.parametrize(
    ("name", "code", "status"),
    [("error_404_no_match", 404, "empty"), ("error_500_bad_query", 500, "error")],
)
def test_recorded_errors_are_asked_once(recorded, shelf, serve_source, name, code, status):
    shelf()
    server = serve_source("labels", lambda _: Response(recorded(f"openfda/{name}.json"), code))
    [report] = medmagi.search("zelvatrin", sources="labels").sources
    assert (report.status, len(server.requests)) == (status, 1)


def test_recorded_spelling_is_suggested_and_never_used(recorded, shelf, serve_source, serve_model):
    shelf(label("Metformin", "metformin hydrochloride"))
    near = recorded("rxnorm/approximate_metfrmin.json")
    serve_source("rxnorm", lambda request: near if "approximate" in request.path else {})
    guessing = serve_model(lambda _: {"standalone": "Metformin dose?", "concepts": [["metformin"]]})
    for models in ([], guessing.model()):
        result = search("metfrmin dose", models=models)
        assert result.documents == [] and "If you meant metformin, ask again" in notes(result)


def test_recorded_ingredient_brings_none_of_its_combinations(recorded, shelf, serve_source):
    shelf(label("Metformin", "metformin"), label("Kombiglyze", "metformin and saxagliptin"))
    related, known = recorded("rxnorm/related_6809.json"), {"idGroup": {"rxnormId": ["6809"]}}
    serve_source("rxnorm", lambda request: related if "related" in request.path else known)
    result = search("Glucophage dose")
    assert [found.title for found in result.documents] == ["Metformin (oral)"]
    assert "RxNorm gives it as metformin" in notes(result)


def test_recorded_dailymed_label_stands_in_for_one_that_openfda_lacks(shelf, lipitor_in_dailymed):
    shelf()
    lipitor_in_dailymed()
    [found] = search("atorvastatin dose with clarithromycin").documents
    assert (found.date, found.notices) == ("2014-01-13", ["US drug label"])
    assert "### Heterozygous Familial Hypercholesterolemia in Pediatric Patients" in found.text
    assert "| Interacting Agents | Prescribing Recommendations |\n| --- | --- |" in found.text
    assert "| Do not exceed 20 mg atorvastatin daily |" in found.text
    assert "- Active liver disease" in found.text


def test_recorded_dailymed_list(recorded):
    listed = read_titles(recorded("dailymed/spls_page1.xml"))
    assert (listed[0].ingredients, listed[1].brand) == (("WITCH HAZEL",), "SULFASALAZINE")


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Ozempic dose", ["OZEMPIC"]),
        ("semaglutide dose", ["OZEMPIC", "WEGOVY"]),
        ("trastuzumab dose", []),
        ("trastuzumab deruxtecan dose", ["ENHERTU"]),
        ("metoprolol succinate dose", []),
        ("metoprolol dose for migraine", ["LOPRESSOR"]),
        ("amoxicillin dose", ["AMOXIL"]),
        ("amoxicillin/clavulanate dose", ["AUGMENTIN"]),
        ("Can I take Lopressor with amoxicillin?", ["LOPRESSOR", "AMOXIL"]),
        ("topical tacrolimus dose", ["PROTOPIC"]),
        ("ＯＺＥＭＰＩＣの用量は？", ["OZEMPIC"]),
        ("semaglutide dose for obesity", ["WEGOVY", "OZEMPIC"]),
        ("Lopressor XL dose", []),
        ("tacrolimus ER dose", ["ASTAGRAF"]),
        ("immediate-release oral tacrolimus dose", ["PROGRAF"]),
        ("Lopressor dose in the ER", ["LOPRESSOR"]),
    ],
)
def test_the_product_that_was_named(shelf, question, wanted):
    sold = {"product_type": ["HUMAN OTC DRUG"]}
    shelf(
        label("OZEMPIC", "semaglutide", day="20250101"),
        label("WEGOVY", "semaglutide", indications_and_usage="It is indicated in obesity."),
        label("ASTAGRAF", "tacrolimus", dosage_forms_and_strengths="Extended-release capsules"),
        label("ENHERTU", "trastuzumab deruxtecan"),
        label("LOPRESSOR", "metoprolol tartrate"),
        label("AMOXIL", "amoxicillin"),
        label("AUGMENTIN", "amoxicillin and clavulanate potassium"),
        label("PROGRAF", "tacrolimus"),
        label("PROTOPIC", "tacrolimus", about={"route": ["TOPICAL"]}),
        label("Migraine", "aspirin", about=sold, indications_and_usage="Uses treats migraine"),
    )
    assert brands(question) == wanted


def test_the_originators_label_is_found_behind_many_newer_copies(shelf):
    copy = {"is_original_packager": None, "application_number": ["ANDA1"]}
    generic = "zelvatrin hydrochloride"
    shelf(
        ZELVA, *(label("Zelvatrin", generic, day=f"202501{n}", about=copy) for n in range(10, 32))
    )
    assert brands("zelvatrin dose") == ["ZELVA"]


def test_a_model_translates_a_japanese_name_and_that_is_said(shelf, serve_model):
    shelf(ZELVA)
    model = serve_model(lambda _: {"standalone": "Zelvatrin dose?", "concepts": [["zelvatrin"]]})
    result = search("ゼルバトリンの用量は？", models=model.model())
    assert len(result.documents) == 1 and "この薬を zelvatrin と解釈" in notes(result)
    assert "英語" in search("ゼルバトリンの用量は？").sources[0].error


def test_a_table_replaces_its_flattened_copy(shelf):
    shelf(ZELVA)
    text = search(IN_RENAL_FAILURE).documents[0].text
    assert f"| 30 to 59 | 50 | twice daily |\n{ROW}" in text and "30 25" not in text
    assert "### Pediatric Patients\n\nThe dosage is 40 mg/m² once daily." in text


@pytest.mark.parametrize(
    ("dose", "support"),
    [
        ("25 mg once daily", "supported"),
        ("250 mg once daily", "unsupported"),
        ("25 mcg once daily", "unsupported"),
        ("25 mg twice daily", "unsupported"),
        ("50 mg once daily", "unsupported"),
    ],
)
def test_seats_that_approve_anything_pass_only_the_labels_dose(shelf, serve_model, dose, support):
    shelf(ZELVA)
    claim = f"Below a clearance of 30 mL/min the dose is {dose} [1]."
    plan = {"standalone": IN_RENAL_FAILURE, "closed": False, "concepts": [["zelvatrin", "Zelva"]]}
    server = serve_model(playing(plan=plan, write=claim, check=judging("supported", ROW)))
    answer = medmagi.ask(IN_RENAL_FAILURE, sources="labels", models=server.models(*"abc"))
    [sentence] = answer.summary or answer.withheld
    assert sentence.support.replace("contradicted", "unsupported") == support
    assert "boxed warning)" in asked(server, "read")[0].prompt


def test_with_no_model_no_dose_is_chosen_or_ticked(real_shelf):
    answer = medmagi.ask("lisinopril for a child of 28 kg with an eGFR of 25", sources="labels")
    assert answer.summary == []
    assert {each.support for each in answer.sections[0].sentences} == {"unchecked"}
    assert "not recommended in pediatric patients" in answer.references[0].text


@pytest.mark.parametrize("patient", ["a toddler", "my nan", "someone expecting", "小学生"])
def test_each_group_of_patients_is_read_in_whatever_words_it_is_named(shelf, patient):
    groups = "8.1 Pregnancy It harms the fetus. 8.4 Pediatric Use Never give it. "
    groups += "8.5 Geriatric Use Halve it."
    long = {"clinical_studies": " ".join(f"Study {n} was small." for n in range(600))}
    shelf(label("ZELVA", "zelvatrin", use_in_specific_populations=groups, **long))
    text = search(f"zelvatrin dose, {patient}").documents[0].text
    assert all(said in text for said in ("harms the fetus", "Never give it", "Halve it"))


def test_the_drug_whose_dose_is_asked_for_comes_first(shelf):
    shelf(label("ZELVA", "zelvatrin", "With orbamycin, take 2 mg."), label("ORBA", "orbamycin"))
    assert brands("On orbamycin, what is the dose of Zelva?") == ["ZELVA", "ORBA"]


def test_a_name_with_a_capital_inside_is_no_broken_table(shelf):
    said = "Start ZelvaContin at 10 mg. ZelvaContin 60 mg and ZelvaContin 80 mg follow ZelvaContin."
    shelf(label("ZelvaContin", "zelvatrin", said))
    assert said in search("ZelvaContin dose").documents[0].text


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_the_date_and_the_boxed_warning_are_on_show(shelf, cli, tmp_path, form):
    shelf(ZELVA)
    if form == "html":
        cli("runs", "export", medmagi.ask("Zelva dose", sources="labels").run_id, "--out", "a.html")
        shown = (tmp_path / "a.html").read_text("utf-8")
    else:
        shown = cli(
            "ask", "Zelva dose", "--source", "labels", *["--markdown"] * (form == "markdown")
        ).out
    assert "2024-03-01" in shown and "Boxed warning: WARNING: LIVER FAILURE Zelvatrin" in shown


@pytest.mark.parametrize(
    ("question", "planned", "wanted", "suggests"),
    [
        ("prednisone dose", "prednisolone", ["Prednisone"], False),
        ("Zelvva dose", "Zelva", [], True),
        ("Orbarin dose", "Orbaren", [], True),
    ],
)
def test_a_models_look_alike_is_not_used(shelf, serve_model, question, planned, wanted, suggests):
    steroids = (label(name, name) for name in ("Prednisone", "Prednisolone"))
    shelf(ZELVA, *steroids, orbaren=["zelvatrin"])
    model = serve_model(lambda _: {"standalone": f"{planned}?", "concepts": [[planned]]})
    result = search(question, models=model.model())
    assert [found.title.partition(" (")[0] for found in result.documents] == wanted
    assert (f"If you meant {planned.lower()}" in notes(result)) == suggests


def test_a_second_drug_with_no_label_is_named(shelf):
    shelf(ZELVA, orbamycin=["orbamycin"])
    found = search("Zelva with orbamycin")
    assert found.sources[0].not_found == ["orbamycin"] and "orbamycin" not in notes(found)
    assert "No label was found for: orbamycin." in to_text(outline("search", found))


@pytest.fixture
def lipitor_in_dailymed(recorded, serve_source):
    title = "LIPITOR (ATORVASTATIN CALCIUM) TABLET [PARKE-DAVIS]"
    listed = f"<spls><spl><setid>{LIPITOR}</setid><title>{title}</title></spl></spls>"
    whole = recorded("dailymed/spl_lipitor.xml")
    return lambda: serve_source("dailymed", lambda r: whole if LIPITOR in r.path else listed)


def test_dailymed_gives_the_second_drug_that_openfda_lacks(shelf, lipitor_in_dailymed):
    shelf(ZELVA, atorvastatin=["atorvastatin"])
    lipitor_in_dailymed()
    assert sorted(brands("Zelva with atorvastatin")) == ["Lipitor", "ZELVA"]


def test_dailymed_answers_when_openfda_refuses(shelf, serve_source, lipitor_in_dailymed):
    shelf()
    lipitor_in_dailymed()
    serve_source("labels", lambda _: Response("", 429))
    result = search("Lipitor dose")
    assert "10 to 80 mg" in result.documents[0].text and "OPENFDA_API_KEY" in notes(result)


def test_recorded_history_shows_that_the_copy_read_is_outdated(recorded, shelf, serve_source):
    shelf(label("VITRAKVI", "larotrectinib") | {"version": "1"})
    history = recorded("dailymed/history.json")
    serve_source("dailymed", lambda r: history if "history" in r.path else Response("", 503))
    said = "This is version 1 of VITRAKVI. DailyMed has version 3, of May 02, 2019"
    assert said in notes(search("Vitrakvi dose"))


def test_beside_another_source_a_silent_openfda_is_asked_once(shelf, serve_source, monkeypatch):
    shelf()
    monkeypatch.setattr(fda, "_SECONDS_BESIDE_OTHERS", 0.5)
    serve_source("labels", lambda _: HANG)
    serve_source("pubmed", pubmed({1: article(1, "Zelvatrin is taken daily.")}))
    answer = medmagi.ask("zelvatrin", sources=["pubmed", "labels"], source_timeout=600, retries=9)
    assert answer.sections[0].sentences[0].text == "Zelvatrin is taken daily."
    assert "openFDA could not be searched: timeout after 0.5 s" in answer.sections[1].error


@pytest.mark.parametrize("reply", [HANG, Response("", 503), "<html>Sign in</html>"])
def test_rxnorm_and_dailymed_may_fail_and_are_named(shelf, serve_source, monkeypatch, reply):
    shelf(ZELVA)
    monkeypatch.setattr(service, "_SECONDS_FOR_AN_EXTRA", 0.2)
    serve_source("rxnorm", lambda _: reply)
    serve_source("dailymed", lambda _: reply)
    result = search("Zelva dose for migraine")
    assert ROW in result.documents[0].text
    assert "RxNorm could not" in notes(result) and "DailyMed could not" in notes(result)


@pytest.mark.parametrize("reply", [Response("<html>Not found</html>", 404), {"meta": {}}])
def test_an_outage_is_never_no_label_and_shows_no_key(shelf, serve_source, monkeypatch, reply):
    shelf()
    monkeypatch.setenv("OPENFDA_API_KEY", "TESTKEY-12345")
    server = serve_source("labels", lambda _: reply)
    result = search("zelvatrin")
    assert result.failed and server.requests[0].params["api_key"] == "TESTKEY-12345"
    assert "TESTKEY" not in result.model_dump_json()
