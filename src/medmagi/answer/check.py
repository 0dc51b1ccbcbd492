"""Check: has each draft checked, and sends the sentences that fail back to their writer, once."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from medmagi.answer.write import Draft, with_real_numbers
from medmagi.checking.checker import Checked, Checker
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.prompting import passage
from medmagi.models import Caller, Prompt
from medmagi.results import Reference, Sentence
from medmagi.text.citations import cited_sentences
from medmagi.text.sentences import comparable

_TOKENS_A_SENTENCE = 50
_NUMBERED_LINE = re.compile(r"^\W{0,4}(\d{1,3})[.):．）][* ]{1,4}(.+)", re.M)


async def check(checker: Checker, drafts: Sequence[Draft]) -> list[Draft]:
    """The drafts of one writer share the seats' calls."""
    done = {draft.source: draft for draft in drafts}
    for writer in dict.fromkeys(draft.writer for draft in drafts if draft.sentences):
        own = [draft for draft in drafts if draft.sentences and draft.writer == writer]
        for draft in own:
            checker.caller.emit(StageEvent("check", "running", draft.source))
        checked = await checker.check_together([(d.sentences, d.references) for d in own], writer)
        mended = await asyncio.gather(*map(partial(_mended, checker), own, checked))
        done |= {draft.source: draft for draft in mended}
    return list(done.values())


async def _mended(checker: Checker, draft: Draft, checked: Checked) -> Draft:
    caller, sentences = checker.caller, checked.sentences
    if checker.members and draft.writer:
        sentences = await _revised(checker, draft.writer, sentences, draft.references)
    caller.emit(StageEvent("check", "error" if checked.error else "ok", draft.source))
    if checked.error:
        caller.note(checked.error)
    return replace(draft, sentences=sentences)


async def _revised(
    checker: Checker, writer: str, sentences: list[Sentence], references: Sequence[Reference]
) -> list[Sentence]:
    """No sentence is dropped: one that the writer cannot mend stays, as failed."""
    failed = [n for n, sentence in enumerate(sentences) if _needs_mending(sentence)]
    if not failed:
        return sentences
    rewrites = await _rewrites(checker.caller, writer, sentences, failed, references)
    # Saying the same again earns no second judgement, and repeating a neighbour mends nothing.
    said = {_identity(sentence) for sentence in sentences}
    fresh = [(n, new) for n, news in rewrites.items() for new in news if _identity(new) not in said]
    checked = await checker.check([new for _, new in fresh], references, writer)
    replacements: dict[int, list[Sentence]] = {}
    for (place, _), new in zip(fresh, checked.sentences, strict=True):
        mended = new.model_copy(update={"revised_from": sentences[place].text})
        replacements.setdefault(place, []).append(mended)
    return [new for n, old in enumerate(sentences) for new in replacements.get(n, [old])]


def _needs_mending(sentence: Sentence) -> bool:
    """A rewrite can only make a finding of a limit, and so would lose the caveat."""
    return sentence.support in ("unsupported", "contradicted") and sentence.kind != "limit"


def _identity(sentence: Sentence) -> tuple[str, frozenset[int]]:
    return comparable(sentence.text), frozenset(sentence.citations)


async def _rewrites(
    caller: Caller,
    writer: str,
    sentences: list[Sentence],
    failed: list[int],
    references: Sequence[Reference],
) -> dict[int, list[Sentence]]:
    own_numbers = {reference.number: n for n, reference in enumerate(references, 1)}
    faults = [_fault(n, sentences[place], own_numbers) for n, place in enumerate(failed, 1)]
    # The sources in full: a summary may be where the mistake came from.
    shown = tuple(passage(reference, n) for n, reference in enumerate(references, 1))
    task = caller.prompt("rewrite", claims="\n\n".join(faults))
    prompt = Prompt(
        caller.prompt("writer"), task, shown, reply_tokens=_TOKENS_A_SENTENCE * len(failed)
    )
    try:
        reply = await caller.complete(writer, prompt, str, slot="rewrite")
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
