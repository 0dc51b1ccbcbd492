"""Reads what the settings give round 1: its own prompt, and solved examples."""

from collections.abc import Iterator
from pathlib import Path

from medmagi.bench.question_set import QuestionSet
from medmagi.bench.suites import open_suite
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.files.textfile import read_text
from medmagi.panel.briefs import Example, FirstPrompt

EXAMPLES = 100
_PLACEHOLDERS = ("question", "form", "examples", "language", "opinions")


def opening_of(settings: Settings, questions: QuestionSet) -> FirstPrompt | None:
    path = settings.first_prompt
    if not (path or settings.examples):
        return None
    examples = list(_examples(settings, settings.examples, questions)) if settings.examples else []
    opening = FirstPrompt(read_text(path, settings.encoding) if path else None, examples)
    used = opening.placeholders
    if path and ("question" not in used or not set(used) <= set(_PLACEHOLDERS)):
        raise InputError(
            say(
                "{path} must hold $question, and may hold $form, $examples and $language, but no "
                "other placeholder. Write a dollar sign as $$.",
                path=path,
            )
        )
    return opening


def _examples(settings: Settings, path: Path, questions: QuestionSet) -> Iterator[Example]:
    places: dict[str, str] = {}
    for number, entry in enumerate(open_suite(settings, path).entries(), 1):
        if entry.fault or not (problem := entry.problem):
            raise InputError(f"{entry.where}: {entry.fault}.")
        if number > EXAMPLES:
            raise InputError(
                say("{path} has over {n} examples. Keep a few.", path=path, n=EXAMPLES)
            )
        places[problem.question.quoted] = entry.where
        yield Example(problem.question, problem.gold[0], entry.explanation)
    if not places:
        raise InputError(say("{path} holds no examples. Add some.", path=path))
    for _, problem in questions:
        if where := places.get(problem.question.quoted):
            raise InputError(
                say(
                    "{where}: this example is question {id} of the exam, and would give away its "
                    "key. Remove it.",
                    where=where,
                    id=problem.id,
                )
            )
