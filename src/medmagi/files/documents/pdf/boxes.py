"""A form's boxes that are only drawn: squares or rings beside lines, some with ink in them."""

import pypdfium2 as pdfium

from medmagi.files.documents.pdf.drawing import Drawing
from medmagi.files.documents.pdf.picture import Picture
from medmagi.files.documents.pdf.words import Box, Word

_SCALE, _INK = 3, 160
_MOST_BOXES = 200
# In ems: how far a box may stand from the label that follows it.
_REACH = 2


def drawn_boxes(
    page: pdfium.PdfPage, drawing: Drawing, words: list[Word], fields: list[Box]
) -> list[tuple[str, Box]]:
    """As signs with their places. Takes from `words` any that is a tick, and from `drawing` the
    rules that are their sides. A chart's points are told apart by having no words beside them."""
    shapes = [*drawing.hollows, *drawing.solids]
    by_size: dict[float, list[Box]] = {}
    for box in shapes if len(shapes) <= _MOST_BOXES else ():
        size = next((each for each in by_size if abs(each - box.width) <= 2.5), box.width)
        is_known = any(box.holds_middle_of(each) for each in [*fields, *by_size.get(size, ())])
        # A solid shape is a ticked box only where there are empty ones like it.
        if not is_known and (size in by_size or box in drawing.hollows):
            by_size.setdefault(size, []).append(box)
    boxes = [
        box
        for alike in by_size.values()
        if len(alike) > 1 and all(_level_with(box, words) for box in alike)
        for box in alike
    ]
    if not boxes:
        return []
    words[:] = [w for w in words if not any(box.holds_middle_of(w.on_page) for box in boxes)]
    drawing.rules[:] = [r for r in drawing.rules if not any(_is_a_side(r, box) for box in boxes)]
    picture = Picture(page, _SCALE)
    return [("☒" if _has_ink(picture, b) else "☐", _by_its_label(b, boxes, words)) for b in boxes]


def _level_with(box: Box, words: list[Word]) -> list[Word]:
    middle = (box.bottom + box.top) / 2
    level = (w for w in words if not w.run.angle and w.box.bottom <= middle <= w.box.top)
    return [word for word in level if not box.holds_middle_of(word.box)]


def _is_a_side(rule: Box, box: Box) -> bool:
    return box.holds_middle_of(rule) and max(rule.width, rule.height) <= box.width + 1


def _has_ink(picture: Picture, box: Box) -> bool:
    edge = box.width / 4
    inside = Box(box.left + edge, box.bottom + edge, box.right - edge, box.top - edge)
    return bool((picture.pixels[picture.window(inside)].min(axis=2) < _INK).any())


def _by_its_label(box: Box, boxes: list[Box], words: list[Word]) -> Box:
    """A line's only box may stand far off in the margin. Several keep their columns."""
    level = _level_with(box, words)
    is_alone = sum(each.bottom < box.top and box.bottom < each.top for each in boxes) == 1
    leads = any(0 <= word.left - box.right < _REACH * word.run.size for word in level)
    ends = [word.right for word in level if word.right <= box.left]
    if not is_alone or leads or not ends:
        return box
    return box._replace(left=max(ends) + 3, right=max(ends) + 3 + box.width)
