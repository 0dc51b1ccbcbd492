"""Takes over the screenings that earlier versions stored.

Those kept votes by a record's place in one run's input. Only the files tell which record that
was, so this cannot be a step of the store's own migrations.
"""

import json
from collections.abc import Mapping
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

from medmagi.batch import digest
from medmagi.batch.plan import Plan, sealed
from medmagi.core.settings import Settings
from medmagi.message import WITH_VALUES
from medmagi.models.naming import split_spec
from medmagi.panel import Member
from medmagi.results import Ballot, Usage
from medmagi.review.record_store import Export
from medmagi.review.screening.counting import save_summary
from medmagi.review.screening.pilot import draw, papers_in_text
from medmagi.review.screening.review import Review
from medmagi.review.screening.saved import ASKED, SETUP_FILE, SavedReview, Seats, Setup, damaged
from medmagi.review.screening.verdicts import Vote
from medmagi.store import Store
from medmagi.store.items import Items, runs_named
from medmagi.store.reviews import ReviewRows
from medmagi.store.runs import new_run_id


def open_folder(settings: Settings, store: Store, folder: Path) -> SavedReview:
    """The review in a folder of any format."""
    try:
        old = json.loads((folder / SETUP_FILE).read_bytes())
        if old["format_version"] in (1, 2):
            _upgrade_folder(settings, store, folder, old)
    except (OSError, ValueError, LookupError, TypeError):
        raise damaged() from None
    return SavedReview.read(store, folder)


def take_over_run(settings: Settings, review: Review, name: str) -> None:
    """Go on with a command's run of this name and criteria, whose files come first in `review`."""
    store = review.saved.store
    for run_id, plan, _ in runs_named(store, name):
        parts = json.loads(plan or "{}").get("parts", {})
        if parts.get("criteria") == review.criteria.key and (size := _size(review, run_id, parts)):
            review.belong_to(SavedReview.new(settings, store, run_id))
            review.added = dict.fromkeys(review.everything[size:], date.today().isoformat())
            _copy_votes(review, run_id, parts)
            return


def claim_votes(saved: SavedReview, members: Mapping[str, Member], plan: Plan) -> None:
    """Give each seat the votes that were taken over from the same seat with the same settings."""
    parts = json.loads(sealed(plan))["parts"]
    for key, member in members.items():
        saved.store.execute(
            "INSERT OR IGNORE INTO votes SELECT run_id, brief, record, ?, vote FROM votes "
            "WHERE run_id = ? AND seat = ?",
            *(key, saved.run_id, _old_seat(member.name, member.model, parts)),
        )


def _upgrade_folder(settings: Settings, store: Store, folder: Path, old: dict[str, Any]) -> None:
    """It had a run for each pilot and each of the criteria. A kill midway loses nothing."""
    runs = [run_id for run_id in old["runs"] if store.has_run(run_id)]
    shown = old["run"] if old["run"] in runs else None
    texts = {name: [old[name]] for name in ("include", "exclude") if isinstance(old[name], str)}
    kept = {name: old[name] for name in {*ASKED, "created", "models", "blind"} & old.keys()}
    setup = Setup(run=shown or next(reversed(runs), new_run_id()), **kept | texts)
    reading = {name: old[name] or None for name in ("title_column", "abstract_column", "encoding")}
    reading["encoding"] = reading["encoding"] or settings.encoding
    exports = [Export.of(folder / path, Path(path).name, **reading) for path in old["files"]]
    review = Review(setup.request, exports, SavedReview(store, folder, setup))
    with closing(review.stored):
        if not runs:
            store.begin(setup.run, "screen", review.criteria.include)
        seats = {run_id: _copy_votes(review, run_id, _parts(store, run_id)) for run_id in runs}
        review.saved.save_decisions(ReviewRows(store, folder.name).decisions())
        review.restore(review.saved.decisions())
        review.load_votes(seats.get(shown or "", {}))
        review.mark_shown(review.choices if setup.blind else review.everything)
        changes: dict[str, Any] = {"has_begun": bool(shown and not old["trial"])}
        if trial := shown and old["trial"]:
            asked = setup.request.model_copy(update=trial | {"known": trial["known"].splitlines()})
            drawn = draw(review, asked, settings.seed, papers_in_text(trial["known"]))
            changes["pilots"] = {review.criteria.key: drawn.to_save(review)}
        in_place = (e.model_copy(update={"path": e.path.relative_to(folder)}) for e in exports)
        results = [json.loads(saved) for saved in map(store.result_json, runs) if saved]
        tried = tuple((result["include"], result["exclude"]) for result in results)
        update = {"exports": tuple(in_place), "earlier_criteria": tried}
        review.saved.setup = setup.model_copy(update=update)
        review.save(**changes)
        save_summary(review, settings)
    with store.transaction() as db:
        db.execute("DELETE FROM decisions WHERE owner = ? AND run_id IS NULL", (folder.name,))
        for other in set(runs) - {setup.run}:
            query = "UPDATE OR IGNORE run_replies SET run_id = ? WHERE run_id = ?"
            db.execute(query, (setup.run, other))
            db.execute("DELETE FROM runs WHERE id = ?", (other,))


def _parts(store: Store, run_id: str) -> dict[str, str]:
    [(plan,)] = store.execute("SELECT plan FROM runs WHERE id = ?", run_id)
    return dict(json.loads(plan or "{}").get("parts", {}))


def _size(review: Review, run_id: str, parts: Mapping[str, str]) -> int:
    """How many of the review's first records were that run's input. 0 if they were not."""
    stored, size = review.stored, 0
    voted = {int(index) for index, saved in Items(review.saved.store, run_id).all() if saved}
    for file in stored.files:
        size += file.records
        texts = digest(stored.text_of(stored.record(index)) for index in range(size))
        planned = {index for index in review.readable - review.found.merged.keys() if index < size}
        # The first release also named the records that were left after duplicates.
        named = [False, *(digest(sorted(each)) for each in (voted, planned, voted | planned))]
        if any(digest([[texts, each]]) == parts["input"] for each in named):
            return size
    return 0


def _copy_votes(review: Review, run_id: str, parts: Mapping[str, str]) -> Seats:
    seats: Seats = {}
    for index, saved in Items(review.saved.store, run_id).all():
        if not saved:
            continue
        old, votes = json.loads(saved), review.saved.votes(parts["criteria"])
        record, usage = review.stored.cards[int(index)].text_key, Usage(**old["usage"])
        new, held = {}, votes.get(record)
        for ballot in map(Ballot.model_validate, old["ballots"]):
            seat = _old_seat(ballot.seat, ballot.model, parts)
            seats[seat] = ballot.seat, split_spec(ballot.model)[1]
            if seat not in held or ballot.answer:
                vote = Vote.of(ballot, old["date"], usage, len(old["ballots"]))
                new[seat] = vote.model_dump_json(context=WITH_VALUES)
        votes.put(record, new)
    return seats


def _old_seat(name: str, model: str, parts: Mapping[str, str]) -> str:
    settings = [parts[part] for part in ("model options", "language", "prompts")]
    return digest([name, split_spec(model)[:2], settings])[:16]
