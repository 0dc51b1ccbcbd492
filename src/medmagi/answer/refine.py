"""From a question to search terms, by a model where there is one."""

import re

from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.source import Query
from medmagi.evidence.terms import query_from, search_words
from medmagi.job import Job
from medmagi.language import has_japanese, say
from medmagi.models import Prompt, Unreadable, json_object, object_schema
from medmagi.prompts import quoted

_TERM = {"type": "string"}
_SCHEMA = object_schema(
    intervention=_TERM, condition=_TERM, other={"type": "array", "items": _TERM}
)
_MOST_OTHER_TERMS = 3
_MOST_WORDS = 12
_PLACEHOLDERS = {"none", "n/a", "na", "null", "unknown"}


async def refine(job: Job, question: str, model: str | None) -> Query:
    by_rule = query_from(question)
    if model is None or by_rule.verbatim:
        return by_rule
    job.emit(StageEvent("refine", "running"))
    prompt = Prompt("", job.prompt("refine", question=quoted("question", question)), schema=_SCHEMA)
    try:
        reply = await job.complete(model, prompt, lambda text: _read(text, question), slot="refine")
    except CallError as error:
        job.emit(StageEvent("refine", "error"))
        job.note(say("The query was made by rule, since the model failed. {error}", error=error))
        return by_rule
    job.emit(StageEvent("refine", "ok", detail=" ".join(reply.value.terms)))
    return reply.value


def _read(reply: str, question: str) -> Query:
    fields = json_object(reply, "intervention", "condition")
    if fields is None:
        # A model that ignores the form may still reply with the terms alone.
        if re.search(r"[\n{\[:]|[.!?]$|\b(?:I|you|sorry|cannot|unable|here|is|are)\b", reply, re.I):
            raise Unreadable
        fields = {"condition": reply}
    other = fields.get("other")
    key = _terms([fields.get("intervention"), fields.get("condition")])
    rest = [t for t in _terms(other if isinstance(other, list) else [other]) if t not in key]
    rest = rest[:_MOST_OTHER_TERMS]
    if not key and not rest:
        raise Unreadable
    return Query(question, tuple(key), tuple(rest)) if key else Query(question, tuple(rest))


def _terms(values: list[object]) -> list[str]:
    """Plain words only: a model's text must not become operators or field tags."""
    texts = [v for v in values if isinstance(v, str) and v.strip().lower() not in _PLACEHOLDERS]
    if any(has_japanese(text) or len(text.split()) > _MOST_WORDS for text in texts):
        raise Unreadable
    terms = (" ".join(search_words(text)) for text in texts if any(map(str.isalnum, text)))
    return list(dict.fromkeys(filter(None, terms)))
