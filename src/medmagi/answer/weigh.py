"""Weigh: how certain the evidence is, with reasons that a reader can verify."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, get_args

from medmagi.checking.figures import missing_from
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence import prompting
from medmagi.models import Failover, Prompt, Unreadable, json_object, object_schema
from medmagi.panel.briefs import TEXT
from medmagi.results import Certainty, Level, Reference, Study
from medmagi.text.citations import cited_sentences

# The reasons come first, so that the level follows from them.
_SCHEMA = object_schema(
    reasons={"type": "array", "items": TEXT, "maxItems": 4},
    level={**TEXT, "enum": list(get_args(Level))},
)
_MOST_REASONS, _LONGEST_REASON = 5, 500
_REPLY_TOKENS = 150


async def weigh(
    models: Failover, question: str, references: Sequence[Reference], studies: Sequence[Study]
) -> Certainty | None:
    caller = models.caller
    caller.emit(StageEvent("weigh", "running"))
    shown = prompting.for_panel(references, studies)
    task = caller.prompt("weigh", question=quoted("question", question))
    prompt = Prompt(caller.prompt("reader"), task, tuple(shown.values()), _SCHEMA, _REPLY_TOKENS)
    try:
        _, reply = await models.complete(prompt, partial(_read, question, references), slot="weigh")
    except CallError as error:
        caller.emit(StageEvent("weigh", "error"))
        caller.note(say("The certainty was not judged. {error}", error=error))
        return None
    caller.emit(StageEvent("weigh", "ok", detail=say(reply.value.level)))
    seen = list(shown)[: reply.passages_read]
    reasons = [*reply.value.reasons, _count([each for each in studies if each.reference in seen])]
    if unseen := len(shown) - len(seen):
        reasons.append(say("{n} more did not fit the model's context.", n=unseen))
    return Certainty(level=reply.value.level, reasons=reasons)


def _read(question: str, references: Sequence[Reference], reply: str) -> Certainty:
    fields = json_object(reply, "level") or {}
    level: Any = str(fields.get("level")).lower().replace("_", " ").strip()
    if level not in get_args(Level):
        raise Unreadable
    given = fields.get("reasons")
    said = [
        each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)
    ]
    reasons = list(_verifiable(said[:_MOST_REASONS], question, references))
    if dropped := len(said[:_MOST_REASONS]) - len(reasons):
        reasons.append(
            say("Reasons left out, as the sources do not bear them out: {n}.", n=dropped)
        )
    return Certainty(level=level, reasons=reasons)


def _verifiable(
    reasons: Sequence[str], question: str, references: Sequence[Reference]
) -> Iterator[str]:
    """Those whose sources exist, and print their figures."""
    texts = {r.number: (f"{r.title} {r.year or ''}", r.text) for r in references}
    # A reason may count the studies.
    counts = "; ".join(map(str, range(len(references) + 1)))
    for reason in (" ".join(each.split()) for each in reasons):
        cited = {number for sentence in cited_sentences(reason) for number in sentence.citations}
        if 0 < len(reason) <= _LONGEST_REASON and cited <= texts.keys():
            source = [question, counts, *(text for n in cited or texts for text in texts[n])]
            if not missing_from(source, reason):
                yield reason


def _count(studies: Sequence[Study]) -> str:
    bears = Counter(study.bears for study in studies)
    return say(
        "Sources weighed: {n}, of which {direct} bear directly and {indirect} indirectly.",
        n=len(studies),
        direct=bears["direct"],
        indirect=bears["indirect"],
    )
