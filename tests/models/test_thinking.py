"""A thought is never a vote or a sentence, and a plain final answer is never lost."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.models.thinking import ends_mid_thought, final_answer_in, without_thinking
from tests.support.roles import playing
from tests.support.servers import completion
from tests.support.sources import write_library

HARMONY = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
FORMS = {
    "think": ("<think>", "</think>"),
    "MedGemma": ("<unused94>thought\n", "<unused95>"),
    "gpt-oss": HARMONY,
    "gpt-oss with its turn": (f"<|start|>assistant{HARMONY[0]}", HARMONY[1]),
    "gpt-oss stripped": ("analysis", "assistantfinal"),
    "Gemma 4": ("<|channel>thought\n", "<channel|>"),
    "a tag of another name": ("<reasoning>", "</reasoning>"),
    "OpenThinker": ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    "m1": ("<|im_start|>think\n", "<|im_start|>answer\n"),
    "Kimi": ("◁think▷", "◁/think▷"),
}
DRAFT = 'Maybe {"vote":"yes"}? Check first.'
NO = '{"vote":"no","reason":"They interact."}'
every_form = pytest.mark.parametrize(("opening", "closing"), FORMS.values(), ids=FORMS)


def replying(finish="stop", content=None, **fields):
    reply = completion(content, finish)
    reply.body["choices"][0]["message"] |= fields
    return lambda _: reply


def ballot_of(server):
    return medmagi.vote("Combine them?", models=server.models("a", "b")).rounds[0][0]


@every_form
def test_a_vote_and_its_reason_come_from_the_answer_alone(serve_model, opening, closing):
    ballot = ballot_of(serve_model(lambda _: f"{opening}{DRAFT}{closing}No. They interact."))
    assert (ballot.answer, ballot.reason) == ("no", "No. They interact.")


@every_form
def test_a_thought_with_no_answer_after_it_casts_no_vote(serve_model, opening, closing):
    ballot = ballot_of(serve_model(lambda _: f"{opening}{DRAFT}"))
    assert (ballot.answer, ballot.failure) == (None, "truncated")


@every_form
def test_a_thought_is_no_sentence(serve_model, tmp_path, opening, closing):
    dose = "The dose of pelmarin is 4 mg"
    server = serve_model(playing(write=f"{opening}Was it 40 mg [1]?{closing}{dose} [1]."))
    options = {"library": write_library(tmp_path / "l.jsonl", f"{dose}."), "refine": False}
    answer = medmagi.ask("pelmarin dose", models=server.model(), quick=True, **options)
    assert ([each.text for each in answer.summary], answer.withheld) == ([f"{dose}."], [])


@every_form
@given(
    gaps=st.lists(st.sampled_from(["", "\n", "\n\n", "\r\n", " \n"]), min_size=5, max_size=5),
    thought=st.sampled_from([DRAFT, "we need a dose", "用量を確認する。", "It ends [/THINK] here"]),
    answer=st.sampled_from([NO, "Answer: b", "併用できません。", "Analysis shows harm."]),
)
def test_line_breaks_around_markers_change_nothing(opening, closing, gaps, thought, answer):
    closing = closing.replace("|><|", f"|>{gaps[4]}<|")
    reply = f"{gaps[0]}{opening}{gaps[1]}{thought}{gaps[2]}{closing}{gaps[3]}{answer}"
    assert (without_thinking(reply), ends_mid_thought(reply)) == (answer, False)


def test_a_japanese_thought_with_its_markers_stripped_is_no_answer():
    assert ends_mid_thought('analysis併用は {"vote":"yes"} か。')


def test_a_thought_that_quotes_another_familys_marker_is_still_open():
    assert without_thinking("<unused94>thought\nIt says </think> Answer: a") == ""


@pytest.mark.parametrize(
    "text",
    [
        "Analysis of serum levels shows no effect.",
        "analysis of serum levels by the assistant finally showed none.",
        "Thought disorder is common [1].",
        "## Final Response\nYes.",
    ],
)
def test_ordinary_words_stay_whole(text):
    assert (without_thinking(text), ends_mid_thought(text)) == (text, False)


@pytest.mark.parametrize("content", [None, "", " \n"])
def test_a_vote_in_the_reasoning_field_alone_counts(serve_model, content):
    ballot = ballot_of(serve_model(replying(content=content, reasoning_content=NO)))
    assert (ballot.answer, ballot.reason) == ("no", "They interact.")


def test_an_answer_line_in_the_reasoning_field_alone_counts(serve_model):
    server = serve_model(replying(reasoning="Only dorvalin is safe.\nAnswer: a"))
    choices = ["Dorvalin", "Pelmarin"]
    assert medmagi.debate("Which?", choices=choices, models=server.models(*"ab")).answer == "a"


@pytest.mark.parametrize(("finish", "reasoning"), [("length", NO), ("stop", DRAFT)])
def test_cut_or_draft_reasoning_casts_no_vote(serve_model, finish, reasoning):
    ballot = ballot_of(serve_model(replying(finish, reasoning_content=reasoning)))
    assert ballot.answer is None and ballot.error and not ballot.reply


@pytest.mark.parametrize(
    ("reasoning", "final"),
    [
        (f"```json\n{NO}\n```", NO),
        (f"They share an enzyme.\n{NO}", NO),
        ("**Final answer: b, d**", "**Final answer: b, d**"),
        ("併用は禁忌。\n答え: a", "答え: a"),
        (f"A first draft:\n{NO}", ""),
        (f"{NO}\nBut wait.", ""),
        ("Answer: a?", ""),
        ("Answer: a, unless the kidneys fail", ""),
        ("Maybe the answer: a", ""),
        ("The dose is 40 mg [1].", ""),
    ],
)
def test_only_a_plainly_final_answer_is_taken_from_reasoning(reasoning, final):
    assert final_answer_in(reasoning) == final


def test_reasoning_that_ends_in_an_answer_line_gives_no_sentences(serve_model, tmp_path):
    server = serve_model(replying(reasoning="Pelmarin may be 40 mg [1].\nAnswer: yes"))
    options = {"library": write_library(tmp_path / "l.jsonl", "Pelmarin is 4 mg."), "quick": True}
    answer = medmagi.ask("pelmarin", models=server.model(), refine=False, **options)
    assert "40 mg" not in answer.model_dump_json()


def test_content_beats_reasoning_and_only_text_chunks_count(serve_model):
    chunks = [
        {"type": "thinking", "thinking": [{"type": "text", "text": '{"vote":"yes"}'}]},
        {"type": "text", "text": NO},
    ]
    for content in (NO, chunks):
        script = replying(content=content, reasoning='{"vote":"yes"}')
        assert ballot_of(serve_model(script)).answer == "no"
