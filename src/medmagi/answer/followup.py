"""A follow-up such as "And in children?", made into a question that stands alone."""

import re

from medmagi.errors import CallError
from medmagi.evidence.terms import query_from, tokens
from medmagi.job import Job
from medmagi.language import say
from medmagi.models import Prompt, Unreadable, json_object, object_schema
from medmagi.prompts import quoted
from medmagi.results import Answer

_SCHEMA = object_schema(standalone={"type": "string"})
_LONGEST_QUESTION = 2000
_SENTENCES_RECALLED = 6
# An intervention and a condition: with fewer key terms, a question leans on the one before.
_ENOUGH_TERMS = 2
_MOST_BORROWED = 6
_POINTS_BACK = re.compile(
    r"^(?:and|but|also|what about|how about|what if)\b|\b(?:it|its|they|them|their|the same)\b"
    r"|\b(?:this|that|these|those) (?:drug|treatment|stud|trial|dose|result)"
    r"|^(?:では|じゃあ|また)|それ|その|これ|この",
    re.I,
)


async def self_contained(job: Job, question: str, earlier: Answer, model: str | None) -> str:
    if query_from(question).verbatim:
        return question
    whole = await _by_model(job, question, earlier, model) if model else None
    whole = whole or _by_rule(question, earlier.read_as or earlier.question)
    if whole != question:
        job.note(say("Read as a follow-up: {question}", question=whole))
    return whole


def _by_rule(question: str, earlier: str) -> str:
    if len(query_from(question).key_terms) >= _ENOUGH_TERMS and not _POINTS_BACK.search(question):
        return question
    own = set(tokens(question))
    borrowed = [term for term in query_from(earlier).key_terms if not own.issuperset(tokens(term))]
    # In front, so that the question still ends as a question.
    return f"{', '.join(borrowed[:_MOST_BORROWED])}: {question}" if borrowed else question


async def _by_model(job: Job, question: str, earlier: Answer, model: str) -> str | None:
    sentences = [sentence for section in earlier.sections for sentence in section.sentences]
    said = [s.text for s in sentences if s.support in ("supported", "unchecked")]
    task = job.prompt(
        "follow_up",
        earlier=quoted("question", earlier.read_as or earlier.question),
        answer=quoted("source", " ".join(said[:_SENTENCES_RECALLED])),
        question=quoted("question", question),
    )
    try:
        reply = await job.complete(model, Prompt("", task, schema=_SCHEMA), _read, slot="follow-up")
    except CallError as error:
        job.note(say("The follow-up was read by rule, as the model failed. {error}", error=error))
        return None
    return reply.value


def _read(reply: str) -> str:
    whole = (json_object(reply, "standalone") or {}).get("standalone")
    if isinstance(whole, str) and any(map(str.isalnum, whole)) and len(whole) <= _LONGEST_QUESTION:
        return " ".join(whole.split())
    raise Unreadable
