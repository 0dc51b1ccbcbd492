"""The page on which a person decides one record, and the lists that lead to it."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, cast, get_args

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.review.decisions.choice import Choice, Said, plain_word
from medmagi.review.decisions.state import RecordFinder
from medmagi.review.screening.brief import locate
from medmagi.review.screening.pilot import papers_in_text
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import doubt_in_words
from medmagi.servers.web.rendering import page
from medmagi.servers.web.screening import queues
from medmagi.servers.web.screening.forms import WORDING, in_words, typed
from medmagi.servers.web.screening.queues import Queue
from medmagi.servers.web.screening.workspace import TheWorkspace, Workspace
from medmagi.servers.web.state import TheForm

router = APIRouter(prefix="/screen/{screening_id}")
_PAGE = 50


class RecordView:
    """A record as a page may show it. Hidden votes are not in the page at all."""

    def __init__(self, workspace: Workspace, index: int, queue: Queue) -> None:
        review, duplicates = workspace.review, workspace.review.duplicates
        self._workspace, self._queue, self.number = workspace, queue, index + 1
        self.citation = review.stored.record(index)
        self.file = review.stored.files[review.stored.cards[index].file].path
        self.key, self.choice = review.stored.cards[index].key, review.choice(index)
        self.is_for_the_panel = index in review.readable
        self.is_merged = index in duplicates.merged
        self.link = duplicates.merged.get(index) or duplicates.possible.get(index)
        is_hidden = queues.hides_votes(workspace, queue) and not (
            self.choice.decision or self.is_merged
        )
        self.panel = None if is_hidden else review.panel(index)
        self.ballots = [] if is_hidden or self.is_merged else review.ballots(index)

    @cached_property
    def twin(self) -> "RecordView | None":
        return RecordView(self._workspace, self.link.other, self._queue) if self.link else None

    @property
    def panels_word(self) -> str:
        """Empty while there is none to show."""
        if not (panel := self.panel) or self.is_merged or panel.doubt == "not_reached":
            return ""
        if panel.doubt:
            return doubt_in_words(panel.doubt)
        return say("Panel: {decision}", decision=in_words(panel.decision))

    @property
    def mine(self) -> str | None:
        return _word_for(self.choice)

    @property
    def state(self) -> str:
        """Comes back with the form, to tell whether another tab has decided since."""
        return _state_of(self.choice)

    def marked(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text in pieces, each with whether a seat quoted it."""
        found = (locate(ballot.quote, text) for ballot in self.ballots if ballot.quote)
        at = 0
        for start, end in sorted(filter(None, found)):
            if end > at:
                yield text[at : max(at, start)], False
                yield text[max(at, start) : end], True
                at = end
        yield text[at:], False


def _word_for(choice: Choice) -> str | None:
    other = "duplicate" if choice.duplicate_of else "distinct" if choice.distinct else None
    return choice.decision or other


def _state_of(choice: Choice) -> str:
    return f"{choice.decision} {choice.duplicate_of} {choice.distinct}"


def _shown(workspace: Workspace, queue: Queue, indexes: Iterable[int]) -> list[RecordView]:
    views = [RecordView(workspace, index, queue) for index in indexes]
    workspace.review.mark_shown(view.number - 1 for view in views if view.ballots)
    return views


@router.get("/records")
async def list_page(
    request: Request,
    workspace: TheWorkspace,
    queue: Queue = "all",
    start: Annotated[int, Query(ge=0)] = 0,
    find: str = "",
) -> Response:
    queue = queues.allowed(workspace, queue)
    order = queues.in_order(workspace, queue, await workspace.ranks())
    if find.strip():
        order = await asyncio.to_thread(queues.matching, workspace, order, find)
    return page(
        request,
        "screening/list",
        workspace=workspace,
        queue=queue,
        queue_name=queues.name_of(queue),
        lists=queues.sizes(workspace),
        records=_shown(workspace, queue, order[start : start + _PAGE]),
        start=start,
        size=_PAGE,
        total=len(order),
        find=find,
        in_words=in_words,
    )


@router.get("/next")
async def first_undecided(workspace: TheWorkspace, queue: Queue = "all") -> Response:
    queue = queues.allowed(workspace, queue)
    order = queues.in_order(workspace, queue, await workspace.ranks())
    return _on_to(workspace, queue, order)


@router.get("/records/{number}")
async def record_page(
    request: Request,
    workspace: TheWorkspace,
    number: int,
    queue: Queue = "all",
    last: int = 0,
    undone: Said | None = None,
) -> Response:
    index, queue = _index(workspace, number), queues.allowed(workspace, queue)
    decided = _shown(workspace, queue, [last - 1] * (last - 1 in workspace.review.everything))
    before = next(iter(decided), None)
    return await _record_page(request, workspace, index, queue, last=before, undone=undone)


@router.post("/records/{number}")
async def decide(
    request: Request, form: TheForm, workspace: TheWorkspace, number: int, queue: Queue = "all"
) -> Response:
    """Sent twice, it is still one decision. The reply comes only once it is on the disk."""
    index, queue = _index(workspace, number), queues.allowed(workspace, queue)
    if (said := typed(form, "said")) not in (*get_args(Said), "note"):
        raise InputError(say("Press Include, Exclude or Unsure."))
    order = queues.in_order(workspace, queue, await workspace.ranks(), also=index)
    async with workspace.turn:
        # A record's number shifts when an export is changed or removed.
        if typed(form, "key") not in ("", workspace.review.stored.cards[index].key):
            raise InputError(
                say("Not saved: this was changed elsewhere. Reload the page to see how.")
            )
        earlier = workspace.review.choice(index)
        choice = _choice_in(form, said, workspace.review, index)
        if conflict := _conflict(form, said, earlier, choice):
            given = {"conflict": conflict, "note": choice.note}
            return await _record_page(request, workspace, index, queue, 409, **given)
        await workspace.decide({index: choice})
        if _state_of(choice) != _state_of(earlier):
            workspace.undoable.append((index, earlier))
    if said in ("undo", "note") or (said == "distinct" and not choice.decision):
        return RedirectResponse(f"/screen/{workspace.id}/records/{number}?queue={queue}", 303)
    place = order.index(index)
    return _on_to(workspace, queue, order[place + 1 :], order[:place], number)


@router.post("/undo")
async def take_back(form: TheForm, workspace: TheWorkspace, queue: Queue = "all") -> Response:
    """The last decision that was made, on whichever record. What it replaced stands again."""
    async with workspace.turn:
        if not workspace.undoable or typed(form, "steps") != str(len(workspace.undoable)):
            raise InputError(say("That is no longer the last decision. Reload the page."))
        index, earlier = workspace.undoable[-1]
        latest = workspace.review.choice(index)
        restored = earlier.model_copy(update={"blind": latest.blind}).with_note(latest.note)
        await workspace.decide({index: restored})
        workspace.undoable.pop()
    is_apart = latest.distinct and not earlier.distinct and latest.decision == earlier.decision
    undone = "distinct" if is_apart else _word_for(latest) or "undo"
    query = f"queue={queues.allowed(workspace, queue)}&undone={undone}"
    return RedirectResponse(f"/screen/{workspace.id}/records/{index + 1}?{query}", 303)


async def _record_page(
    request: Request,
    workspace: Workspace,
    index: int,
    queue: Queue,
    status: int = 200,
    **given: Any,
) -> Response:
    order = queues.in_order(workspace, queue, await workspace.ranks(), also=index)
    place, [record] = order.index(index), _shown(workspace, queue, [index])
    return page(
        request,
        "screening/record",
        status,
        workspace=workspace,
        record=record,
        queue=queue,
        queue_name=queues.name_of(queue),
        before=order[place - 1] + 1 if place else None,
        after=order[place + 1] + 1 if place + 1 < len(order) else None,
        doubtful=queues.doubtful(workspace),
        **WORDING,
        **{"last": None, "undone": None, "conflict": "", "note": record.choice.note} | given,
    )


def _choice_in(form: FormData, said: str, review: Review, index: int) -> Choice:
    earlier = review.choice(index)
    # A note that this page did not change may have been changed in another.
    is_edited = "note" in form and _note(form, "note") != _note(form, "note_shown")
    note = _note(form, "note") if is_edited else earlier.note
    if said == "note":
        return earlier.with_note(note)
    of = _original(review, index, typed(form, "of")) if said == "duplicate" else None
    is_blind = not any(map(review.saved.was_shown, review.keys_of(index)))
    return review.choice_for(index, cast(Said, said), of=of, note=note, blind=is_blind)


def _note(form: FormData, name: str) -> str:
    return Choice(note=typed(form, name)).note


def _original(review: Review, index: int, named: str) -> int | None:
    """The record with this number, PMID, DOI or title. None if none is named."""
    if not (word := plain_word(named).lstrip("#")):
        return None
    if word.isdecimal() and len(word) < 10 and int(word) - 1 in review.everything:
        return int(word) - 1
    finder = RecordFinder(review)
    found = {paper for cited in papers_in_text(named) for paper in finder.papers(cited)} - {index}
    if len(found) != 1:
        raise InputError(say("No one record fits “{named}”. Give its number.", named=named[:100]))
    return found.pop()


def _conflict(form: FormData, said: str, saved: Choice, choice: Choice) -> str:
    """What another tab has saved since this page was drawn, if this would overwrite it."""
    if "state" not in form:
        return ""
    if said != "note" and _state_of(saved) not in (typed(form, "state"), _state_of(choice)):
        word = _word_for(saved)
        return say(
            "Not saved: this record was changed elsewhere, to “{decision}”. Decide again to "
            "replace that.",
            decision=in_words(word or "undo"),
        )
    if saved.note not in (_note(form, "note_shown"), choice.note):
        return say(
            "Not saved: the note was changed elsewhere, to “{note}”. Save again to replace that.",
            note=saved.note,
        )
    return ""


def _index(workspace: Workspace, number: int) -> int:
    if number - 1 not in workspace.review.everything:
        raise HTTPException(404)
    return number - 1


def _on_to(
    workspace: Workspace, queue: Queue, ahead: list[int], behind: Sequence[int] = (), last: int = 0
) -> Response:
    """To the next that is undecided, then to a second look. With none, the last stays on show."""
    choice, possible = workspace.review.choice, workspace.review.duplicates.possible

    def is_open(index: int) -> bool:
        is_decided = choice(index).decision or choice(index).duplicate_of
        return index in possible if queue == "possible" else not is_decided

    undecided = filter(is_open, chain(ahead, behind))
    again = (i for i in ahead if queue == "mine" or choice(i).decision == "review" or i in possible)
    index = next(chain(undecided, again), last - 1)
    if index < 0:
        return RedirectResponse(f"/screen/{workspace.id}/records?queue={queue}", 303)
    query = f"queue={queue}&last={last}" if last else f"queue={queue}"
    return RedirectResponse(f"/screen/{workspace.id}/records/{index + 1}?{query}", 303)
