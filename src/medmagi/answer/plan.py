"""Plan: from a question as it was typed to one that stands alone, and what to search for."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from medmagi.core.language import has_japanese, say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.queries import is_verbatim, keeps_subject, query_from
from medmagi.evidence.source import Query
from medmagi.models import Failover, Prompt, Unreadable, json_object, object_schema
from medmagi.panel.briefs import TEXT
from medmagi.results import Answer, Plan
from medmagi.text.terms import search_words, tokens

_MOST_CONCEPTS, _MOST_SYNONYMS, _MOST_WORDS = 5, 8, 12
# Bounded, since a small model will go on with a list for as long as it may.
_TERMS = {"type": "array", "items": TEXT, "maxItems": _MOST_SYNONYMS}
_SCHEMA = object_schema(
    standalone=TEXT,
    closed={"type": "boolean"},
    drugs=_TERMS,
    concepts={"type": "array", "items": _TERMS, "maxItems": _MOST_CONCEPTS},
)
# The forms of reply that a user's own refine.txt and follow_up.txt ask for.
_REFINE_SCHEMA = object_schema(intervention=TEXT, condition=TEXT, other=_TERMS)
_FOLLOW_UP_SCHEMA = object_schema(standalone=TEXT)
# The broad query keeps this many concepts, and a hit that lacks one of them is only related.
_KEY_CONCEPTS = 2
_LONGEST_QUESTION = 2000
_SENTENCES_RECALLED = _MOST_BORROWED = 6
_PRONOUNS = "it they them their this these about それ その これ この"
_NOTHING = ("none", "n/a", "na", "null", "unknown")


@dataclass(frozen=True)
class Planned:
    query: Query
    plan: Plan | None = None
    """None where no model read the question."""

    @property
    def question(self) -> str:
        """What later calls are given to answer: it stands alone, and has no identifiers."""
        return self.query.standalone or self.query.text

    @property
    def closed(self) -> bool | None:
        return self.plan.closed if self.plan else None


async def plan(planner: Failover, question: str, earlier: Answer | None = None) -> Planned:
    """With no model, or none that replies, the search is for the question's own words."""
    caller = planner.caller
    if is_verbatim(question):
        return Planned(query_from(question))
    if not planner.models:
        return _by_words(question, earlier)
    caller.emit(StageEvent("refine", "running"))
    try:
        planned = await _by_model(planner, question, earlier)
    except CallError as error:
        caller.emit(StageEvent("refine", "error"))
        caller.note(say("The query was made by rule, since the model failed. {error}", error=error))
        return _by_words(question, earlier)
    caller.emit(StageEvent("refine", "ok", detail=", ".join(planned.query.terms)))
    return planned


async def plan_again(planner: Failover, planned: Planned) -> Query | None:
    """Another search, after one that found nothing that bears. None if there is no other."""
    caller, tried = planner.caller, planned.query
    if not planned.plan:
        return None
    query = tried
    if not _uses_own(planner, "refine"):
        concepts = quoted("source", json.dumps(planned.plan.concepts, ensure_ascii=False))
        task = (
            f"{_task(planner, planned.question)}\n\n{caller.prompt('plan_again', tried=concepts)}"
        )
        try:
            _, reply = await planner.complete(
                Prompt("", task, schema=_SCHEMA), partial(_read, planned.question), slot="refine"
            )
            query = replace(_query(tried.text, reply.value), standalone=tried.standalone)
        except CallError:
            pass
    if query.concepts != tried.concepts:
        return query
    return replace(tried, key_terms=tried.terms[:1], other_terms=()) if tried.terms[1:] else None


async def _by_model(planner: Failover, question: str, earlier: Answer | None) -> Planned:
    caller = planner.caller
    if earlier and (_uses_own(planner, "follow_up") or _uses_own(planner, "refine")):
        task = caller.prompt("follow_up", question=quoted("question", question), **_turn(earlier))
        prompt = Prompt("", task, schema=_FOLLOW_UP_SCHEMA)
        question = (await planner.complete(prompt, _read_standalone, slot="follow-up"))[1].value
        earlier = None
    if _uses_own(planner, "refine"):
        task = caller.prompt("refine", question=quoted("question", question))
        prompt = Prompt("", task, schema=_REFINE_SCHEMA)
    else:
        prompt = Prompt("", _task(planner, question, earlier), schema=_SCHEMA)
    made = (await planner.complete(prompt, partial(_read, question), slot="refine"))[1].value
    own = _by_words(question, earlier).query
    query = _query(made.standalone if earlier else question, made)
    if not keeps_subject(own, made.standalone):
        caller.note(say("The model's wording lost the question's subject, so yours was kept."))
        query = replace(query, text=own.text, standalone=own.text)
    if not keeps_subject(own, " ; ".join(term for each in made.concepts for term in each)):
        caller.note(say("The model's terms lost the question's subject, so its words were added."))
        query = replace(query, key_terms=own.key_terms, other_terms=own.other_terms, synonyms={})
    return Planned(query, made)


def _uses_own(planner: Failover, name: str) -> bool:
    return bool(planner.caller.own_prompt(name)) and not planner.caller.own_prompt("plan")


def _task(planner: Failover, question: str, earlier: Answer | None = None) -> str:
    before = planner.caller.prompt("plan_earlier", **_turn(earlier)) if earlier else ""
    return planner.caller.prompt("plan", earlier=before, question=quoted("question", question))


def _turn(earlier: Answer) -> dict[str, str]:
    sentences = earlier.summary or [s for each in earlier.sections for s in each.sentences]
    said = [s.text for s in sentences if s.support in ("supported", "unchecked")]
    return {
        "earlier": quoted("question", earlier.read_as or earlier.question),
        "answer": quoted("source", " ".join(said[:_SENTENCES_RECALLED])),
    }


def _by_words(question: str, earlier: Answer | None) -> Planned:
    """A follow-up that names too little, or that points back, borrows the earlier key terms."""
    own, leans = set(tokens(question)), len(query_from(question).key_terms) < _KEY_CONCEPTS
    leans = leans or bool(own.intersection(tokens(_PRONOUNS))) or question[:4].lower() == "and "
    before = query_from(earlier.read_as or earlier.question).key_terms if earlier and leans else ()
    borrowed = [term for term in before if not own.issuperset(tokens(term))][:_MOST_BORROWED]
    # In front, so that the question still ends as a question.
    return Planned(query_from(f"{', '.join(borrowed)}: {question}" if borrowed else question))


def _query(text: str, made: Plan) -> Query:
    synonyms = {first: tuple(rest) for first, *rest in made.concepts}
    terms = tuple(synonyms)
    key, other = terms[:_KEY_CONCEPTS], terms[_KEY_CONCEPTS:]
    return Query(
        text, key, other, synonyms=synonyms, standalone=made.standalone, drugs=tuple(made.drugs)
    )


def _read(question: str, reply: str) -> Plan:
    if not (fields := json_object(reply, "concepts")):
        return Plan(standalone=question, concepts=_read_terms(reply))
    closed = {"true": True, "false": False}.get(str(fields.get("closed")).lower())
    concepts = _concepts(_listed(fields.get("concepts")))
    drugs = [name for name in _terms(_listed(fields.get("drugs"))) if not has_japanese(name)]
    return Plan(standalone=_standalone(fields), closed=closed, concepts=concepts, drugs=drugs)


def _read_standalone(reply: str) -> str:
    return _standalone(json_object(reply, "standalone") or {})


def _read_terms(reply: str) -> list[list[str]]:
    fields = json_object(reply, "intervention", "condition")
    if fields is None:
        # The terms alone will do, but not a sentence about them.
        if " ".join(search_words(reply)) != " ".join(reply.replace(",", " ").split()):
            raise Unreadable
        fields = {"condition": reply}
    key = [fields.get("intervention"), fields.get("condition")]
    return _concepts([*key, *_listed(fields.get("other"))])


def _standalone(fields: dict[str, object]) -> str:
    text = fields.get("standalone")
    if isinstance(text, str) and any(map(str.isalnum, text)) and len(text) <= _LONGEST_QUESTION:
        return " ".join(text.split())
    raise Unreadable


def _concepts(values: Sequence[object]) -> list[list[str]]:
    """Each begins with an English term, since most sources take no other."""
    groups = (sorted(_terms(_listed(value)), key=has_japanese) for value in values)
    concepts = [terms[:_MOST_SYNONYMS] for terms in groups if terms and not has_japanese(terms[0])]
    if not concepts:
        raise Unreadable
    return concepts[:_MOST_CONCEPTS]


def _terms(values: Sequence[object]) -> list[str]:
    """Plain words only: a model's text must not become operators or field tags."""
    texts = (v for v in values if isinstance(v, str) and v.strip().lower() not in _NOTHING)
    words = (search_words(text) for text in texts if any(map(str.isalnum, text)))
    terms = (" ".join(each) for each in words if 0 < len(each) <= _MOST_WORDS)
    return list({term.lower(): term for term in terms}.values())


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
