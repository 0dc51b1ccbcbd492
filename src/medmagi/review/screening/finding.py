"""Finds the saved review that a command goes on with, and adds the command's files to it."""

from collections.abc import Sequence

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.review.record_store import Export
from medmagi.review.screening import upgrade
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.review import Review
from medmagi.review.screening.saved import SETUP_FILE, SavedReview
from medmagi.store.runs import REVIEWS


def exports_named(request: ScreenRequest, encoding: str | None) -> list[Export]:
    reading = request.model_dump(include={"title_column", "abstract_column"})
    exports = []
    for path in request.files:
        name = request.shown(path)
        source = str(path.resolve()) if name == str(path) else name
        exports.append(Export.of(path, name, source=source, encoding=encoding, **reading))
    return exports


def review_with_id(job: Job, given: str) -> SavedReview:
    """The id is its run's, or the one in the address of its page."""
    if not job.settings.save:
        raise InputError(say("A saved review is needed. Drop --no-save or --review."))
    folder = job.settings.home / REVIEWS / given
    if not (given.isalnum() and (folder / SETUP_FILE).exists()):
        if not (found := job.store.folder_of(job.store.find(given).id)):
            raise InputError(
                say("Run {id} is no saved review. Name its files in place of --review.", id=given)
            )
        folder = found
    return upgrade.open_folder(job.settings, job.store, folder)


def opened(job: Job, given: str) -> Review:
    """The review with this id. Close its `stored` afterwards."""
    saved = review_with_id(job, given)
    return Review.as_saved(saved, saved.setup, saved.exports)


def completed(request: ScreenRequest, saved: SavedReview) -> ScreenRequest:
    """With the review's own criteria and rules, where the command gives none."""
    own = saved.setup.request.model_dump(exclude_defaults=True)
    return request.model_copy(update={k: v for k, v in own.items() if not getattr(request, k)})


def review_for(
    job: Job, request: ScreenRequest, named: Sequence[Export], out: str | None
) -> SavedReview | None:
    """The one that was written to this output, or else one of these criteria and exports."""
    topic, alike = Criteria.checked(request.include, request.exclude).topic, []
    for saved in SavedReview.all(job.store):
        setup = saved.setup
        is_on_topic = Criteria.checked(setup.include, setup.exclude).topic == topic
        given = {export for export in setup.exports if _match(export, named)}
        # With other criteria and other files, only the output's name is being used again.
        if out in setup.outs and (is_on_topic or given):
            return saved
        own = [export for export in setup.exports if export.source] or setup.exports
        if is_on_topic and given.issuperset(own):
            alike.append((len(given), saved))
    return max(alike, key=lambda pair: pair[0])[1] if alike else None


def joined(earlier: Sequence[Export], named: Sequence[Export]) -> list[Export]:
    """The earlier ones keep their order, and so their records keep their numbers."""
    exports, new = [], list(named)
    sources = {export.source for export in earlier}
    for export in earlier:
        free = [each for each in new if each.source == export.source or each.source not in sources]
        if again := _match(export, free):
            new.remove(again)
        exports.append(again or export)
    return exports + new


def saved_over(review: Review) -> Export | None:
    """An export that has lost most of its records. The review may hold their only copy."""
    held = {export.checksum for export in review.saved.setup.exports}
    sources = {export.source for export in review.saved.setup.exports}
    exports = enumerate(review.stored.exports)
    changed = {n: e for n, e in exports if e.source in sources and e.checksum not in held}
    if not (changed and review.gone):
        return None
    earlier = review.saved.arrivals()
    left = sum(card.file in changed and card.key in earlier for card in review.stored.cards)
    return next(iter(changed.values())) if review.gone > left else None


def _match(earlier: Export, named: Sequence[Export]) -> Export | None:
    """The file in the same place, which may have changed, or else the same file elsewhere."""
    in_place = [export for export in named if export.source == earlier.source]
    moved = [export for export in named if export.checksum == earlier.checksum]
    return next(iter(in_place + moved), None)
