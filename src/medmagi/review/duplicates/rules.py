"""Decides whether two records are one publication.

What it says (title, authors, abstract) and where it appeared (identifier, journal, volume, pages)
must both agree. Neither is enough: a conference abstract and the later paper share the first,
and the abstracts of one supplement share a DOI and often a page.
"""

from enum import IntEnum

from medmagi.core.language import has_japanese
from medmagi.review.duplicates.compare import Likeness, Match
from medmagi.review.duplicates.normalize import Normalized

DIFFERENT, UNKNOWN, SIMILAR, NEAR, PART, SAME = Match

# In characters. Many papers are called "Reply", and some "Atypical haemolytic syndrome".
_GENERIC_TITLE = 18
_TELLING_TITLE = 40
# Fewer pages may be shared by letters or abstracts, and more may be a whole supplement.
_PAGES_OF_A_PAPER = range(3, 41)


class Sameness(IntEnum):
    DISTINCT = 0
    POSSIBLE = 1
    UNCONTRADICTED = 2
    """One publication, though a record is too bare to say where it appeared."""
    CONFIRMED = 3


def sameness(a: Normalized, b: Normalized, like: Likeness) -> Sameness:
    if like.registration == SAME:
        return Sameness.CONFIRMED
    # Reference managers give a conference abstract the DOI of the later paper.
    is_elsewhere = like.journal == like.volume == DIFFERENT and like.pmid != SAME
    if DIFFERENT not in (like.pmid, like.registration) and not is_elsewhere:
        if _identified(a, b, like) or _in_one_place(a, b, like):
            return Sameness.CONFIRMED
        if _uncontradicted(a, b, like):
            return Sameness.UNCONTRADICTED
    is_doubtful = _doubtful(a, b, like) or _may_be_translated(a, b, like)
    return Sameness.POSSIBLE if is_doubtful else Sameness.DISTINCT


def contradicts(like: Likeness) -> bool:
    """Decides whether two records are too far apart to be joined through a third that is bare."""
    return DIFFERENT in (like.pmid, like.doi, like.title, like.year, like.volume, like.pages) or (
        like.journal == DIFFERENT and like.volume != SAME
    )


def _title_length(a: Normalized, b: Normalized) -> int:
    """The shorter one's, in bytes, since a kanji says as much as several letters."""
    return min(len(record.title.encode(errors="replace")) for record in (a, b))


def _is_a_paper(record: Normalized) -> bool:
    return bool(record.pages and record.pages.last - record.pages.first + 1 in _PAGES_OF_A_PAPER)


def _span_one_paper(a: Normalized, b: Normalized) -> bool:
    return a.pages == b.pages and _is_a_paper(a)


def _is_in_press(record: Normalized) -> bool:
    return not (record.volume or record.issue)


def _is_blank(record: Normalized) -> bool:
    return not (record.title or record.authors or record.abstract)


def _identified(a: Normalized, b: Normalized, like: Likeness) -> bool:
    if like.pmid == SAME:
        return like.title != DIFFERENT or SAME in (like.authors, like.abstract)
    if like.doi != SAME:
        return False
    if like.title == SAME:  # as a letter and its reply may be, under one DOI
        return like.authors != DIFFERENT or like.abstract == SAME
    if like.authors == DIFFERENT or (like.pages == DIFFERENT and like.abstract != SAME):
        return False
    if like.title == UNKNOWN:
        return (
            _is_blank(a)
            or _is_blank(b)
            or like.abstract == SAME
            or (like.authors, like.abstract) == (SAME, UNKNOWN)
        )
    return _is_reworded(like)


def _is_reworded(like: Likeness) -> bool:
    """One team's abstracts stand side by side, with titles that differ in one word."""
    if like.title == PART:
        return like.abstract in (SAME, UNKNOWN)
    return like.title == NEAR and like.authors == like.abstract == SAME


def _in_one_place(a: Normalized, b: Normalized, like: Likeness) -> bool:
    """They start on one page of one volume."""
    length, whole_paper = _title_length(a, b), _span_one_paper(a, b)
    venue = (like.volume, like.journal, like.year)
    agreeing = sum(match >= SIMILAR for match in venue) + (like.doi == SAME)
    if like.pages < SIMILAR or agreeing < 2 or (like.year == DIFFERENT and not whole_paper):
        return False
    # The versions of a Cochrane review keep its number, and differ in their issue.
    if (
        like.volume != SAME
        and not whole_paper
        and (like.year == SIMILAR or like.issue == DIFFERENT)
    ):
        return False
    if like.doi == DIFFERENT:  # a journal that moves to another publisher may get new DOIs
        return like.title == like.authors == like.volume == SAME and length >= _TELLING_TITLE
    if whole_paper:
        return _one_paper_fills_the_pages(like)
    if like.title == SAME:
        # A letter and its reply share a title and a page.
        return (
            like.authors >= SIMILAR
            or like.abstract == SAME
            or (like.authors == UNKNOWN and length >= _GENERIC_TITLE)
        )
    return like.authors >= SIMILAR and _is_reworded(like)


def _one_paper_fills_the_pages(like: Likeness) -> bool:
    """So its author may be the name of a study group. Another title is still a person's to judge,
    unless the DOI vouches for it."""
    if like.title >= PART:
        return like.title == SAME or like.authors != DIFFERENT or like.abstract == SAME
    if like.authors != SAME or like.title == UNKNOWN or like.volume == DIFFERENT:
        return False
    return (like.title == NEAR or like.doi == SAME) and like.abstract in (SAME, UNKNOWN)


def _uncontradicted(a: Normalized, b: Normalized, like: Likeness) -> bool:
    if like.title < PART or DIFFERENT in (like.doi, like.authors, like.year, like.volume):
        return False
    length, one_volume = _title_length(a, b), _in_one_volume(like)
    one_issue = one_volume and like.issue == SAME
    same_text = like.abstract == SAME
    if length < _GENERIC_TITLE and not (same_text or (one_issue and like.pages != DIFFERENT)):
        return False
    if like.pages == DIFFERENT or like.issue == DIFFERENT:
        return one_volume and _is_misprinted(a, b, like)
    if like.title == PART and not (_is_reworded(like) and (one_issue or same_text)):
        return False
    if one_volume:
        return like.authors >= SIMILAR or same_text or length >= _TELLING_TITLE
    return _without_a_volume(a, b, like)


def _in_one_volume(like: Likeness) -> bool:
    """A journal may go by a translated name, but two journals may reach one volume in one year."""
    if like.journal == DIFFERENT:
        return like.volume == like.year == like.issue == SAME
    return like.volume == SAME and (like.journal >= SIMILAR or like.year == SAME)


def _is_misprinted(a: Normalized, b: Normalized, like: Likeness) -> bool:
    """Databases disagree on pages or issue. But an abstract and its paper may share a volume, and
    the parts of a series an issue."""
    if not (like.title == like.authors == SAME and like.abstract != DIFFERENT):
        return False
    if like.issue != SAME:
        return like.abstract == SAME and like.pages != DIFFERENT
    return like.abstract == SAME or not (_is_a_paper(a) and _is_a_paper(b))


def _without_a_volume(a: Normalized, b: Normalized, like: Likeness) -> bool:
    if like.journal == DIFFERENT or like.abstract not in (SAME, UNKNOWN):
        return False
    if like.year == SIMILAR:
        return (_is_in_press(a) or _is_in_press(b)) and like.journal == like.authors == SAME
    if like.year == SAME and like.authors == SAME:
        return True
    one_journal = like.journal == SAME and _title_length(a, b) >= _TELLING_TITLE
    return like.abstract == SAME or (one_journal and SAME in (like.year, like.authors))


def _doubtful(a: Normalized, b: Normalized, like: Likeness) -> bool:
    """Worth a person's look. An abstract and its paper in another journal are plainly two."""
    if like.pmid == SAME:
        return True
    if like.doi == SAME or like.volume == like.pages == SAME:
        unsigned = like.authors == UNKNOWN and like.doi == SAME
        return unsigned or like.title >= PART or SAME in (like.authors, like.abstract)
    if like.year == DIFFERENT or like.pmid == like.doi == DIFFERENT:
        return False
    if SIMILAR <= like.title < SAME:
        venue = (like.journal, like.volume, like.pages, like.doi, like.pmid)
        return like.abstract != DIFFERENT and like.authors == SAME and DIFFERENT not in venue
    if DIFFERENT in (like.journal, like.volume) and DIFFERENT in (like.pages, like.doi):
        return False
    shortest = _GENERIC_TITLE if like.authors >= SIMILAR else _TELLING_TITLE
    return like.title == SAME and like.authors != DIFFERENT and _title_length(a, b) >= shortest


def _may_be_translated(a: Normalized, b: Normalized, like: Likeness) -> bool:
    """A Japanese database and PubMed spell nothing alike, so only the place can tell."""
    if has_japanese(a.title) == has_japanese(b.title):
        return False
    if like.doi == SAME:
        return like.pages != DIFFERENT
    return like.doi == UNKNOWN and like.volume == like.year == SAME and _span_one_paper(a, b)
