"""The page on which a person decides one record, and the lists that lead to it."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Annotated, cast, get_args

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.review.decisions.choice import LONGEST_NOTE, Said
from medmagi.review.screening.brief import locate
from medmagi.review.screening.verdicts import criterion_of, doubt_in_words
from medmagi.servers.web.rendering import page
from medmagi.servers.web.screening import queues
from medmagi.servers.web.screening.queues import Queue
from medmagi.servers.web.screening.setup import typed
from medmagi.servers.web.screening.workspace import TheWorkspace, Workspace
from medmagi.servers.web.state import TheForm
from medmagi.servers.web.wording import in_page_words

router = APIRouter(prefix="/screen/{screening_id}")
_PAGE = 50


class RecordView:
    """A record as a page may show it. Hidden votes are not in the page at all."""

    def __init__(self, workspace: Workspace, index: int) -> None:
        review, duplicates = workspace.review, workspace.review.duplicates
        self._workspace, self.number = workspace, index + 1
        self.citation = review.stored.record(index)
        self.file = review.stored.files[review.stored.cards[index].file].path
        self.choice = review.choice(index)
        self.is_for_the_panel = index in review.readable
        self.is_merged = index in duplicates.merged
        self.link = duplicates.merged.get(index) or duplicates.possible.get(index)
        is_hidden = workspace.setup.blind and not (self.choice.decision or self.is_merged)
        self.panel = None if is_hidden else review.panel(index)
        self.ballots = [] if is_hidden else review.ballots(index)

    @cached_property
    def twin(self) -> "RecordView | None":
        return RecordView(self._workspace, self.link.other) if self.link else None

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
        choice = self.choice
        other = "duplicate" if choice.duplicate_of else "distinct" if choice.distinct else None
        return choice.decision or other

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


def in_words(decision: str | None) -> str:
    return {
        "include": say("Include"),
        "yes": say("Include"),
        "exclude": say("Exclude"),
        "no": say("Exclude"),
        "review": say("Unsure"),
        "maybe": say("Unsure"),
        "duplicate": say("Duplicate"),
        "distinct": say("Not a duplicate"),
        None: say("No vote"),
    }[decision]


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
        records=[RecordView(workspace, index) for index in order[start : start + _PAGE]],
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
    request: Request, workspace: TheWorkspace, number: int, queue: Queue = "all", last: int = 0
) -> Response:
    index, queue = _index(workspace, number), queues.allowed(workspace, queue)
    order = queues.in_order(workspace, queue, await workspace.ranks(), also=index)
    place, review = order.index(index), workspace.review
    return page(
        request,
        "screening/record",
        workspace=workspace,
        record=RecordView(workspace, index),
        last=RecordView(workspace, last - 1) if last - 1 in review.everything else None,
        queue=queue,
        queue_name=queues.name_of(queue),
        before=order[place - 1] + 1 if place else None,
        after=order[place + 1] + 1 if place + 1 < len(order) else None,
        doubtful=queues.doubtful(workspace),
        longest_note=LONGEST_NOTE,
        in_words=in_words,
        in_page_words=in_page_words,
        criterion_of=criterion_of,
    )


@router.post("/records/{number}")
async def decide(
    form: TheForm, workspace: TheWorkspace, number: int, queue: Queue = "all"
) -> Response:
    """Sent twice, it is still one decision. The reply comes only once it is on the disk."""
    index, queue = _index(workspace, number), queues.allowed(workspace, queue)
    if (said := typed(form, "said")) not in get_args(Said):
        raise InputError(say("Press Include, Exclude or Unsure."))
    order = queues.in_order(workspace, queue, await workspace.ranks(), also=index)
    # The page says whether it hid the votes: the setting may have changed since it was drawn.
    blind = workspace.setup.blind and "blind" in form
    note = typed(form, "note")
    choice = workspace.review.choice_for(index, cast(Said, said), note=note, blind=blind)
    await workspace.decide({index: choice})
    if said in ("undo", "distinct"):  # the record itself is still to be decided
        return RedirectResponse(f"/screen/{workspace.id}/records/{number}?queue={queue}", 303)
    place = order.index(index)
    return _on_to(workspace, queue, order[place + 1 :], order[:place], number)


def _index(workspace: Workspace, number: int) -> int:
    if number - 1 not in workspace.review.everything:
        raise HTTPException(404)
    return number - 1


def _on_to(
    workspace: Workspace, queue: Queue, ahead: list[int], behind: Sequence[int] = (), last: int = 0
) -> Response:
    """To the next that is undecided, then to a second look. With none, the last stays on show."""
    choice = workspace.review.choice
    undecided = (
        i for i in chain(ahead, behind) if not (choice(i).decision or choice(i).duplicate_of)
    )
    again = (i for i in ahead if queue == "mine" or choice(i).decision == "review")
    index = next(chain(undecided, again), last - 1)
    if index < 0:
        return RedirectResponse(f"/screen/{workspace.id}/records?queue={queue}", 303)
    query = f"queue={queue}&last={last}" if last else f"queue={queue}"
    return RedirectResponse(f"/screen/{workspace.id}/records/{index + 1}?{query}", 303)
