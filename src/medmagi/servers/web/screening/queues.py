"""The lists of records that a person works through, and their order."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, get_args

from medmagi.core.language import say
from medmagi.files.tables.rows import letters_of
from medmagi.review.screening.pilot import Draw
from medmagi.servers.web.screening.workspace import Workspace

Queue = Literal[
    "all", "pilot", "new", "waiting", "review", "possible", "include", "exclude", "duplicate",
    "mine", "sample",
]  # fmt: skip
_ALWAYS_LISTED: set[Queue] = {"all", "review", "include", "exclude", "mine"}
# To find a record in one of these is to know how the panel voted.
_TELLING: set[Queue] = {"review", "include", "exclude"}


class QueueSize(NamedTuple):
    queue: Queue
    name: str
    records: int


def name_of(queue: Queue) -> str:
    return {
        "all": say("All records"),
        "pilot": say("In the pilot"),
        "new": say("Added in an update"),
        "sample": say("Random sample"),
        "waiting": say("Not screened yet"),
        "review": say("For a person to review"),
        "possible": say("Possible duplicates"),
        "include": say("Included"),
        "exclude": say("Excluded"),
        "duplicate": say("Duplicates"),
        "mine": say("Decided by you"),
    }[queue]


def allowed(workspace: Workspace, queue: Queue) -> Queue:
    return "all" if workspace.setup.blind and queue in _TELLING else queue


def hides_votes(workspace: Workspace, queue: Queue) -> bool:
    return workspace.setup.blind or queue == "sample"


def sizes(workspace: Workspace) -> list[QueueSize]:
    found = (
        QueueSize(
            queue, name_of(queue), sum(map(_test(workspace, queue), workspace.review.everything))
        )
        for queue in get_args(Queue)
        if allowed(workspace, queue) == queue != "sample"
    )
    return [size for size in found if size.records or size.queue in _ALWAYS_LISTED]


def in_order(
    workspace: Workspace, queue: Queue, ranks: Mapping[int, int], also: int | None = None
) -> list[int]:
    """The doubtful first, then the likeliest. `also` keeps its place once off the list."""
    review, is_in = workspace.review, _test(workspace, queue)

    def place(index: int) -> tuple[int, int, int]:
        panel = review.panel(index)
        is_doubtful = panel.decision == "review" or index in review.found.possible
        stage = 2 if panel.doubt == "not_reached" else 0 if is_doubtful else 1
        # With the votes hidden, the likeliest first would give them away.
        return stage, 0 if workspace.setup.blind else ranks.get(index, len(ranks)), index

    listed = [index for index in review.everything if index == also or is_in(index)]
    if queue == "sample":  # a key is a hash, so its order is random and yet stays put
        return sorted(listed, key=lambda index: review.stored.cards[index].key)
    return sorted(listed, key=place)


def doubtful(workspace: Workspace) -> int:
    """How many records wait for a person."""
    review, is_for_review = workspace.review, _test(workspace, "review")
    return sum(is_for_review(i) or i in review.duplicates.possible for i in review.everything)


def matching(workspace: Workspace, indexes: list[int], words: str) -> list[int]:
    """Those with this number, or with every word in their title, authors or identifiers."""
    wanted = [letters_of(word) for word in words.split()]

    def fits(index: int) -> bool:
        cited = workspace.review.stored.record(index)
        own = letters_of(f"{cited.title} {cited.authors} {cited.year} {cited.doi} {cited.pmid}")
        return wanted == [str(index + 1)] or all(word in own for word in wanted)

    return list(filter(fits, indexes))


def _test(workspace: Workspace, queue: Queue) -> Callable[[int], bool]:
    review = workspace.review
    match queue:
        case "pilot":
            drawn = set((Draw.saved_in(review) or Draw()).indexes)
            return lambda index: index in drawn and index not in review.duplicates.merged
        case "new":
            return lambda index: index in review.added and index not in review.duplicates.merged
        case "sample":
            return lambda index: review.panel(index).decision in ("include", "exclude")
        case "waiting":
            return lambda index: review.final(index).doubt == "not_reached"
        case "review":
            return lambda index: review.final(index).doubt not in (None, "not_reached")
        case "all":
            return lambda index: index not in review.duplicates.merged
        case "possible":
            return review.duplicates.possible.__contains__
        case "mine":
            return lambda index: review.choice(index).says_something
    return lambda index: review.final(index).decision == queue
