"""What `dedupe` returns."""

from medmagi.results import Frozen, Result


class Pair(Frozen):
    """Records are numbered from 1, through all the files in their order."""

    record: int
    of: int
    """The copy that is kept."""
    reason: str
    citations: tuple[str, str]


class Deduplication(Result):
    """read = kept + duplicates. The possible duplicates are among those kept."""

    out: str
    read: int
    kept: int
    databases: dict[str, int]
    """The records read from each, or from each file that names none."""
    duplicates: list[Pair]
    possible: list[Pair]
    decided: int
    """The records that a person ruled on."""
    dropped: bool
    """Whether the duplicates were left out of the file."""
