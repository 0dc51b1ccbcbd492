"""Check: has each draft checked, and sends the sentences that fail back to their writer, once."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from medmagi.answer.draft import Draft, with_real_numbers
from medmagi.answer.effects import miscalculated
from medmagi.answer.evidence import Evidence
from medmagi.checking.checker import Checked, Checker
from medmagi.checking.claims import judged
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.models import Prompt
from medmagi.results import Sentence
from medmagi.text.citations import cited_sentences
from medmagi.text.sentences import comparable

_TOKENS_A_SENTENCE = 50
_NUMBERED_LINE = re.compile(r"^\W{0,4}(\d{1,3})[.):．）][* ]{1,4}(.+)", re.M)


async def check(checker: Checker, evidence: Evidence, drafts: Sequence[Draft]) -> list[Draft]:
    """The drafts of one writer share the seats' calls."""
    done = {draft.source: draft for draft in drafts}
    for writer in dict.fromkeys(draft.writer for draft in drafts if draft.sentences):
        own = [draft for draft in drafts if draft.sentences and draft.writer == writer]
        for draft in own:
            checker.caller.emit(StageEvent("check", "running", draft.source))
            checker.bounds.update(draft.bounds)
        texts = [(_recalculated(checker, evidence, d.claims), d.references) for d in own]
        checked = await checker.check_together(texts, writer)
        mended = await asyncio.gather(*map(partial(_mended, checker, evidence), own, checked))
        done |= {draft.source: draft for draft in mended}
    return list(done.values())


def _recalculated(
    checker: Checker, evidence: Evidence, sentences: Sequence[Sentence]
) -> list[Sentence]:
    """No seat may pass an NNT, or a figure per 1,000, that code does not arrive at."""

    def checked(sentence: Sentence) -> Sentence:
        cited = [each for each in evidence.usable() if each.number in sentence.citations]
        results = [
            r for s in evidence.studies for r in s.results if s.reference in sentence.citations
        ]
        printed = [evidence.text_of(each, checker.question) for each in cited]
        why = cited and miscalculated(sentence.text, results, printed, checker.question)
        return judged(sentence, "unsupported", why) if why and not sentence.failed else sentence

    return list(map(checked, sentences))


async def _mended(checker: Checker, evidence: Evidence, draft: Draft, checked: Checked) -> Draft:
    """No sentence is dropped: one that the writer cannot mend stays, as failed."""
    caller, claims = checker.caller, checked.sentences
    rewritten = await _rewritten(checker, evidence, draft, claims) if checker.members else {}
    caller.emit(StageEvent("check", "error" if checked.error else "ok", draft.source))
    if checked.error:
        caller.note(checked.error)
    latest, count = [rewritten.get(n, [old]) for n, old in enumerate(claims)], len(draft.sentences)
    rows = zip(draft.outcomes, latest[count:], strict=True)
    return replace(
        draft,
        sentences=[sentence for each in latest[:count] for sentence in each],
        outcomes=[row.model_copy(update={"finding": finding}) for row, (finding, *_) in rows],
    )


async def _rewritten(
    checker: Checker, evidence: Evidence, draft: Draft, claims: list[Sentence]
) -> dict[int, list[Sentence]]:
    """By the place of each that failed, what stands in for it, checked in its turn."""
    if not (failed := [n for n, sentence in enumerate(claims) if _needs_mending(sentence)]):
        return {}
    rewrites = await _rewrites(checker, evidence, draft, claims, failed)
    # Saying the same again earns no second judgement, and repeating a neighbour mends nothing.
    said = {_identity(sentence) for sentence in claims}
    fresh = [(n, new) for n, news in rewrites.items() for new in news if _identity(new) not in said]
    for place, new in fresh:
        if bound := draft.bounds.get(claims[place].text):
            checker.bounds[new.text] = bound
    again = _recalculated(checker, evidence, [new for _, new in fresh])
    checked = await checker.check(again, draft.references, draft.writer)
    replacements: dict[int, list[Sentence]] = {}
    for (place, _), new in zip(fresh, checked.sentences, strict=True):
        mended = new.model_copy(update={"revised_from": claims[place].text})
        replacements.setdefault(place, []).append(mended)
    return replacements


def _needs_mending(sentence: Sentence) -> bool:
    """A rewrite can only make a finding of a limit, and so would lose the caveat."""
    return sentence.support in ("unsupported", "contradicted") and sentence.kind != "limit"


def _identity(sentence: Sentence) -> tuple[str, frozenset[int]]:
    return comparable(sentence.text), frozenset(sentence.citations)


async def _rewrites(
    checker: Checker, evidence: Evidence, draft: Draft, sentences: list[Sentence], failed: list[int]
) -> dict[int, list[Sentence]]:
    caller, references = checker.caller, draft.references
    own_numbers = {reference.number: n for n, reference in enumerate(references, 1)}
    faults = [_fault(n, sentences[place], own_numbers) for n, place in enumerate(failed, 1)]
    # Not their summaries, which may be where the mistake came from.
    shown = tuple(evidence.shown(r, n, checker.question) for n, r in enumerate(references, 1))
    task = caller.prompt("rewrite", claims="\n\n".join(faults))
    prompt = Prompt(
        caller.prompt("writer"), task, shown, reply_tokens=_TOKENS_A_SENTENCE * len(failed)
    )
    try:
        reply = await caller.complete(draft.writer or "", prompt, str, slot="rewrite")
    except CallError as error:
        caller.note(say("The failed sentences were not rewritten. {error}", error=error))
        return {}
    read = references[: reply.passages_read]
    return {
        place: [with_real_numbers(new, read) for new in news]
        for place, news in _by_place(reply.value, failed, len(sentences)).items()
        if any(new.citations or new.kind == "limit" for new in news)
    }


def _fault(number: int, sentence: Sentence, own_numbers: dict[int, int]) -> str:
    cited = "".join(f"[{own_numbers[citation]}]" for citation in sentence.citations)
    return quoted("claim", f"{number}. {sentence.text} {cited}\n→ {sentence.reason}")


def _by_place(reply: str, failed: list[int], drafted: int) -> dict[int, list[Sentence]]:
    """By the numbers of the lines or, where a model left them out, by their order."""
    if lines := _NUMBERED_LINE.findall(reply):
        places = dict(enumerate(failed, 1))
        return {places[int(n)]: cited_sentences(text) for n, text in lines if int(n) in places}
    written = cited_sentences(reply)
    if len(written) == len(failed):
        return {place: [new] for place, new in zip(failed, written, strict=True)}
    return {place: [written[place]] for place in failed} if len(written) == drafted else {}
