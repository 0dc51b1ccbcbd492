"""The plan, the searches that it makes, and follow-ups."""

import pytest

import medmagi
from tests.support.boolean_pubmed import boolean_pubmed
from tests.support.roles import NOT_BEARING, PLAN, asked, playing, reading
from tests.support.servers import Response, in_turn
from tests.support.sources import article, hits, pubmed, searxng, write_library

TYPED = "my head is killing me, would Zelvo help"
CONCEPTS = [["zelvatrin", "Zelvo"], ["migraine", "sick headache", "片頭痛"], ["attacks"]]
WIDE = PLAN | {"concepts": CONCEPTS}
BROAD = "(zelvatrin OR Zelvo) AND (migraine OR (sick headache))"
CHILDREN = "In children, zelvatrin did not prevent migraine."


def plain(queries):
    """Without the search for guidelines and reviews that runs beside them."""
    return [query for query in queries if "systematic[sb]" not in query]


def terms(server):
    return plain(request.params["term"] for request in server.requests if "term" in request.params)


def test_concepts_are_anded_and_synonyms_ored_narrow_and_broad(serve_model, serve_source, cli):
    papers = {"1": ("", "Zelvo cut migraine attacks."), "2": ("", "Zelvatrin eased sick headache.")}
    source = serve_source("pubmed", boolean_pubmed(papers | {"3": ("", "Migraine attacks hurt.")}))
    answer = medmagi.ask(TYPED, sources="pubmed", models=serve_model(playing(plan=WIDE)).model())
    assert (
        sorted(terms(source))
        == sorted(plain(answer.sections[0].queries))
        == [BROAD, f"{BROAD} AND attacks"]
    )
    assert [reference.id for reference in answer.references] == ["1", "2"]
    assert (answer.plan.standalone, answer.read_as) == (PLAN["standalone"], None)
    assert cli("runs", "show", answer.run_id).out.count(f"Searched for: {BROAD}") == 2


def test_each_source_gets_its_own_syntax(serve_model, serve_source):
    web = serve_source("web", searxng())
    europe = serve_source("europepmc", lambda _: {"hitCount": 0})
    model = serve_model(playing(plan=PLAN | {"concepts": [["IL-6", "interleukin 6"], CONCEPTS[1]]}))
    medmagi.search(
        "Is IL-6 raised in migraine?", sources=["web", "europepmc"], models=model.model()
    )
    medmagi.search("52歳の田中さんの片頭痛に効きますか", sources="web", models=model.model())
    assert [request.params["q"] for request in web.requests] == ["IL-6 migraine", "IL-6 片頭痛"]
    sent = europe.requests[0].params["query"]
    assert sent.startswith('TITLE_ABS:(("IL-6" OR (interleukin 6)) AND (')


@pytest.mark.slow
def test_one_failed_query_does_not_cost_the_others_hits(serve_model, serve_source):
    def search(term):
        return Response("no", 500) if "attacks" in term else hits(1)

    serve_source("pubmed", pubmed({1: article(1, "It helped.")}, search))
    model = serve_model(playing(plan=WIDE)).model()
    result = medmagi.search(TYPED, sources="pubmed", models=model, retries=0)
    assert (len(result.documents), "HTTP 500" in result.sources[0].notes[0]) == (1, True)


@pytest.mark.slow
def test_an_unknown_synonym_loses_no_concept(serve_model, serve_source):
    unknown = {"errorlist": {"phrasesnotfound": ["Zelvo"]}}
    serve_source("pubmed", pubmed({1: article(1, "It helped.")}, lambda _: hits(1, **unknown)))
    model = serve_model(playing(plan=WIDE)).model()
    result = medmagi.search(TYPED, sources="pubmed", models=model)
    assert ([each.id for each in result.documents], result.related) == (["1"], [])
    assert result.sources[0].notes == ["Not found in PubMed: Zelvo."]


@pytest.mark.slow
def test_when_nothing_bears_there_is_one_more_try(serve_model, serve_source):
    papers = {"1": ("", "Zelvatrin for migraine costs a lot."), "2": ("", "Gepants stop headache.")}
    source = serve_source("pubmed", boolean_pubmed(papers))
    plans = in_turn(PLAN, PLAN | {"concepts": [["gepants"], ["headache"]]})
    notes = reading(lambda text: {"bears": "indirect"} if "Gepants" in text else NOT_BEARING)
    server = serve_model(playing(plan=plans, read=notes, write="Gepants stop headache [1]."))
    answer = medmagi.ask(TYPED, sources="pubmed", models=server.model())
    tried = ["zelvatrin migraine", "gepants headache"]
    assert terms(source) == plain(answer.sections[0].queries) == tried
    assert ([r.id for r in answer.references], [r.id for r in answer.related]) == (["2"], ["1"])
    assert ["costs a lot" in request.prompt for request in asked(server, "read")] == [True, False]


@pytest.mark.slow
def test_a_second_search_that_fails_is_not_no_evidence(serve_model, serve_source):
    serve_source("pubmed", lambda r: Response("", 500) if "gepants" in r.params["term"] else hits())
    model = serve_model(playing(plan=in_turn(PLAN, PLAN | {"concepts": [["gepants"]]}))).model()
    answer = medmagi.ask(TYPED, sources="pubmed", models=model, retries=0)
    assert answer.failed and "HTTP 500" in answer.sections[0].error


def test_a_second_search_repeats_no_document(serve_model, library):
    model = serve_model(playing(read=reading(lambda _: NOT_BEARING))).model()
    assert sorted(r.id for r in medmagi.ask(TYPED, library=library, models=model).related) == [
        "d1",
        "d2",
        "d3",
    ]


def test_a_quick_answers_writer_judges_hits_that_match_in_part(serve_model, serve_source):
    serve_source("pubmed", boolean_pubmed({"1": ("", "Zelvatrin stops headache.")}))
    model = serve_model(playing(write="It stops headache [1].")).model()
    answer = medmagi.ask(TYPED, sources="pubmed", models=model, quick=True)
    assert [(each.text, each.citations) for each in answer.summary] == [("It stops headache.", [1])]
    assert [each.id for each in answer.references] == ["1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    ["I'm sorry, but I can't provide medical advice", {"concepts": []}, {"concepts": [[3]]}],
)
def test_an_unread_plan_falls_back_to_the_questions_words(serve_model, serve_source, reply):
    source, model = serve_source("pubmed", lambda _: hits()), serve_model(lambda _: reply).model()
    result = medmagi.search("Is zelvatrin for headaches?", sources="pubmed", models=model)
    assert (terms(source)[0], "made by rule" in result.notes[0]) == ("zelvatrin headaches", True)


def test_a_prompt_file_that_nothing_uses_is_named(serve_model, library, tmp_path, monkeypatch):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/refine.txt").write_text("OLD $question")
    (tmp_path / "en/plan.txt").write_text("MINE $question")
    monkeypatch.setenv("MEDMAGI_PROMPTS", str(tmp_path))
    server = serve_model(lambda _: PLAN)
    notes = medmagi.search(TYPED, library=library, models=server.model()).notes
    assert ["refine.txt was not used" in note for note in notes if "not used" in note] == [True]
    assert [request.prompt[:4] for request in server.requests] == ["MINE"]


@pytest.mark.parametrize("closed", [True, False])
def test_the_plan_says_whether_the_panel_votes(serve_model, library, closed):
    server = serve_model(playing(plan=PLAN | {"closed": closed}))
    answer = medmagi.ask(TYPED, library=library, models=server.models("a", "b"))
    assert (answer.decision is not None, len(asked(server, "vote"))) == (closed, 2 * closed)


@pytest.fixture
def library(tmp_path):
    texts = ["Zelvatrin prevents migraine.", CHILDREN, "Tavorin treats gout in children."]
    return write_library(tmp_path / "l.jsonl", *texts)


@pytest.fixture
def earlier(library):
    return medmagi.ask("Does zelvatrin prevent migraine?", library=library)


def test_with_no_model_a_short_follow_up_borrows_the_earlier_terms(cli, library, earlier):
    answer = cli(
        "ask", "And in children?", "--library", library, "--follow", earlier.run_id, "--json"
    ).json
    first = answer["sections"][0]["sentences"][0]["text"]
    assert (answer["question"], first) == ("And in children?", CHILDREN)
    assert "zelvatrin" in answer["read_as"]


def test_with_no_model_a_new_subject_borrows_nothing(library, earlier):
    assert medmagi.ask("Does tavorin treat gout?", library=library, follows=earlier).read_as is None
    pointing = medmagi.ask("Does it interact with warfarin?", library=library, follows=earlier)
    assert "zelvatrin" in pointing.read_as


def test_one_plan_makes_a_follow_up_stand_alone_for_every_later_step(serve_model, library, earlier):
    whole = "Does zelvatrin prevent migraine in children?"
    server = serve_model(playing(plan=PLAN | {"standalone": whole}))
    options = {"library": library, "models": server.model(), "follows": earlier.run_id}
    assert medmagi.ask("And in children?", **options).read_as == whole
    first, *later = server.requests
    assert earlier.question in first.prompt
    assert later and all(whole in request.prompt for request in later)


def test_only_a_finished_answer_can_be_followed(library):
    other = medmagi.search("zelvatrin", library=library).run_id
    for run, cause in ((other, "not a finished ask"), ("zzz", "No run has the id")):
        with pytest.raises(medmagi.InputError, match=cause):
            medmagi.ask("And in children?", library=library, follows=run)


STATINS = "can statins keep dementia away?"
NAMED = "Ysolde Marchbanks, 81F, 48 kg. Does zelvatrin reduce migraine?"


def later_prompts(server):
    return [request.prompt for request in server.requests if request not in asked(server, "plan")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "concepts", [[["diabetes"], ["cholesterol screening"]], [["dementia"], ["screening"]]]
)
def test_a_plan_that_drops_the_subject_does_not_lose_the_search(
    serve_model, serve_source, concepts
):
    papers = {"1": ("", "Statins and dementia."), "2": ("", "Cholesterol screening in diabetes.")}
    serve_source("pubmed", boolean_pubmed(papers))
    server = serve_model(playing(plan={"standalone": "Who is screened?", "concepts": concepts}))
    answer = medmagi.ask(STATINS, sources="pubmed", models=server.model())
    assert (answer.references[0].id, answer.read_as) == ("1", None)
    assert all(STATINS in prompt for prompt in later_prompts(server))


@pytest.mark.parametrize(
    ("standalone", "answered"),
    [
        pytest.param("At 81 and 48 kg, does zelvatrin reduce migraine?", None, id="sound"),
        pytest.param(
            "Does zelvatrin reduce migraine?",
            "Does zelvatrin reduce migraine? (81F, 48 kg)",
            id="drops the facts",
        ),
        pytest.param(
            "Does zelvatrin reduce migraine in Ysolde, 81F, 48 kg?",
            "Does zelvatrin reduce migraine in […], 81F, 48 kg?",
            id="copies the name",
        ),
        pytest.param("Does zelvatrin reduce migraine at 81 and 84 kg?", "typed", id="alters one"),
        pytest.param("Zelvatrin reduces migraine at 81 and 48 kg.", "typed", id="asserts"),
        pytest.param("Who is screened at 81 and 48 kg?", "typed", id="strays"),
    ],
)
def test_later_calls_get_the_question_without_identifiers(
    serve_model, library, standalone, answered
):
    server = serve_model(playing(plan=PLAN | {"standalone": standalone}))
    answer = medmagi.ask(NAMED, library=library, models=server.model())
    is_typed = answered == "typed"
    wanted = NAMED.replace("Ysolde Marchbanks", "[…]") if is_typed else answered or standalone
    assert (answer.read_as, "yours was kept" in " ".join(answer.notes)) == (wanted, is_typed)
    assert later_prompts(server)
    assert all(wanted in prompt and "Ysolde" not in prompt for prompt in later_prompts(server))


@pytest.mark.slow
def test_a_name_that_only_the_model_noticed_is_not_sent_in_its_place(serve_model, serve_source):
    source = serve_source("pubmed", boolean_pubmed({"1": ("", "Zelvatrin eases migraine.")}))
    server = serve_model(playing(plan=PLAN | {"concepts": [["pain"]]}))
    medmagi.ask("qwembetu: zelvatrin to reduce migraine?", sources="pubmed", models=server.model())
    assert "zelvatrin migraine" in terms(source)
    assert "qwembetu" not in " ".join([*terms(source), *later_prompts(server)])


def test_every_list_that_a_model_is_asked_for_is_bounded(serve_model, library):
    server = serve_model(playing())
    medmagi.ask(TYPED, library=library, models=server.model())
    schemas = [str(request.schema) for request in server.requests]
    assert len(schemas) == 3
    assert all(each.count("maxItems") == each.count("array") > 0 for each in schemas)
