"""One call chooses what to read, from a line on each hit or on each section of a long one."""

import pytest

import medmagi
from tests.support.roles import NOT_BEARING, asked, lines_in, playing, reading, role_of, sources_in
from tests.support.sources import write_library

QUESTION = "Does zelvatrin reduce migraine?"
FINDING = "Zelvatrin reduced migraine attacks."
SHOPS = [f"Zelvatrin for migraine is sold in shop {n}." for n in range(70)]


def choosing(words):
    return lambda request: {"read": [n for n, line in lines_in(request).items() if words in line]}


@pytest.fixture
def ask(serve_model, tmp_path):
    def run(texts=(), library=None, **replies):
        notes = reading(
            lambda text: {"bears": "direct", "quote": FINDING} if FINDING in text else NOT_BEARING
        )
        run.server = serve_model(playing(**{"read": notes, "write": f"{FINDING} [1]"} | replies))
        library = library or write_library(tmp_path / "l.jsonl", *texts)
        return medmagi.ask(QUESTION, library=library, models=run.server.model())

    return run


def texts_read(server):
    return [text for request in asked(server, "read") for text in sources_in(request).values()]


def test_sixty_hits_are_listed_and_only_the_chosen_one_is_read(ask):
    answer = ask([FINDING, *SHOPS], skim=choosing("attacks"))
    assert list(map(role_of, ask.server.requests)) == ["plan", "skim", "read", "write", "check"]
    assert len(lines_in(asked(ask.server, "skim")[0])) == 60
    assert texts_read(ask.server) == [FINDING] == [each.text for each in answer.summary]


@pytest.mark.parametrize("reply", ["They all look good.", {"read": []}, {"read": [0, 99]}])
def test_with_no_usable_choice_the_first_few_by_rank_are_read(ask, reply):
    answer = ask([FINDING, *SHOPS[:20]], skim=reply)
    assert (len(texts_read(ask.server)), answer.summary[0].text) == (6, FINDING)


def test_a_wrong_choice_is_not_taken_for_no_evidence(ask):
    answer = ask([FINDING, *SHOPS[:20]], skim=choosing("shop 7."))
    assert answer.summary[0].text == FINDING
    assert texts_read(ask.server).count(SHOPS[7]) == 1


def test_only_a_model_that_passes_over_the_control_may_choose_hits_with_no_key_term(ask):
    texts = [FINDING, *(f"Gout flared on ward {n}." for n in range(12))]
    ask(texts)
    assert texts_read(ask.server) == [FINDING]
    ask(texts, skim=choosing("ward 7."))
    assert texts_read(ask.server)[0] == "Gout flared on ward 7."


def test_there_is_no_skim_when_everything_would_be_read(ask):
    ask([FINDING, *SHOPS[:5]])
    assert (asked(ask.server, "skim"), len(texts_read(ask.server))) == ([], 6)


@pytest.mark.slow
def test_of_a_book_the_chosen_sections_are_read_and_the_reference_says_so(ask, tmp_path):
    filler = "Zelvatrin and migraine were discussed at length on the ward. " * 40
    chapters = [f"## Chapter {n}\n\n{filler}" for n in range(60)]
    chapters[41] = f"## Outcomes\n\n{FINDING}"
    book = tmp_path / "book.md"
    book.write_text("\n\n".join(["# Ward book", *chapters]))
    answer = ask(library=book, skim=choosing("Outcomes"))
    [reference] = answer.references
    assert (reference.read, len(reference.text) < 5000) == ("parts", True)
    assert f"## Outcomes\n\n{FINDING}" in reference.text
    assert answer.summary[0].passage == FINDING
