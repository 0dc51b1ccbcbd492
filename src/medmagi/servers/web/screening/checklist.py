"""An extraction's entries in the order of checking, kept from one key press to the next."""

from weakref import WeakKeyDictionary

from fastapi import HTTPException

from medmagi.review.extraction.entries import Entry
from medmagi.review.synthesis import Synthesis
from medmagi.servers.web.screening.workspace import Workspace

_kept: "WeakKeyDictionary[Workspace, Checklist]" = WeakKeyDictionary()


class Checklist:
    """Making one reads every entry. It then serves until anything else writes to the store."""

    def __init__(self, workspace: Workspace) -> None:
        self._review, self._store = workspace.review, workspace.saved.store
        self._writes = self._store.writes()
        self.stage = Synthesis(self._review.snapshot())
        self._ranks: dict[str, int] = {}
        self.unconfirmed: dict[str, bool] = {}
        """By id, whether a model has read it."""
        for entry in self.stage.table.entries():
            self._place(entry)

    @classmethod
    def of(cls, workspace: Workspace) -> "Checklist":
        kept = _kept.get(workspace)
        if not (kept and kept._review is workspace.review and kept._writes == kept._store.writes()):
            kept = _kept[workspace] = cls(workspace)
        return kept

    @property
    def order(self) -> list[str]:
        return sorted(self._ranks, key=self._ranks.__getitem__)

    def entry(self, entry_id: str) -> Entry:
        if not (entry_id in self._ranks and (entry := self.stage.table.entry(entry_id))):
            raise HTTPException(404)
        return entry

    def confirm(self, entry: Entry, cells: dict[str, str], *, confirmed: bool, note: str) -> None:
        self.stage.table.confirm(entry, cells, confirmed=confirmed, note=note)
        # One that was not asked for this time leaves the table with its confirmation.
        if now := self.stage.table.entry(entry.id):
            self._place(now)
            self._writes = self._writes[0] + 1, self._writes[1]

    def _place(self, entry: Entry) -> None:
        self._ranks[entry.id] = entry.rank
        self.unconfirmed[entry.id] = bool(entry.answers)
        if entry.confirmed:
            del self.unconfirmed[entry.id]
