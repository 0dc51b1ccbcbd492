"""How much a part of a paper counts, by the section that it stands in."""

import re
from collections import Counter
from statistics import fmean

from medmagi.text.headings import Outline
from medmagi.text.sentences import plain

# Whole headings only: "Method of administration" is no paper's methods. An introduction reports
# other papers' claims, which would be cited as this paper's.
_WEIGHTS = {
    r"(?:\w+ and )?(?:results|findings|conclusions?|recommendations)(?: and \w+)?": 2,
    r"結果|結論|推奨": 2,
    r"introduction|background|緒言|背景|はじめに": 0.5,
    r"(?:[\w ]+ and )?method(?:s|ology)(?: and \w+)?|(?:対象(?:と|および))?方法": 0.5,
    r"(?:acknowl|funding|competing int|conflicts? of|author\S* contrib|supplementary"
    r"|supporting info|abbreviations|謝辞|利益相反).*": 0.05,
}
_STEP = 100


def section_weight(heading: str) -> float:
    """1 for a heading that is none of a paper's usual ones."""
    name = plain(heading).lower().strip("0123456789.: ")
    return next((weight for usual, weight in _WEIGHTS.items() if re.fullmatch(usual, name)), 1)


def passage_weight(text: str) -> float:
    """The mean over its length. The outermost heading that is a usual one counts."""
    outline = Outline(text)
    trails = Counter(outline.over(place) for place in range(len(text), 0, -_STEP)) or {(): 1}
    weights = ((section_weight(each.text) for each in trail) for trail in trails)
    return fmean([next((w for w in each if w != 1), 1) for each in weights], [*trails.values()])
