"""A user's own include and exclude marks, as people write them."""

import re
import unicodedata

from medmagi.core.language import say
from medmagi.errors import InputError

_MEANINGS = {
    True: r"1([.,]0+)?|y(es)?|t(rue)?|i(n|ncl?|ncluded?)?|relevant|eligible|keep|accept(ed)?"
    r"|[○〇◯✓✔]|採用|採択|組み?入れ?|包含|該当|はい",
    False: r"0([.,]0+)?|no?|f(alse)?|e(x|xcl?|xcluded?)?|out|(ir|not )relevant|ineligible"
    r"|reject(ed)?|[×✕✗]|除外|不採用|非該当|いいえ",
    # -1 is how ASReview marks a record that nobody has seen.
    None: r"|-1([.,]0+)?|[-–—?△]|#?n/?a|nan|null|maybe|unsure|unclear|undecided|保留|不明|未定",
}


def read_label(text: str, where: str) -> bool | None:
    """True for include, False for exclude, and None for a record with no firm label."""
    word = unicodedata.normalize("NFKC", text).strip().lower().removesuffix(".")
    for meaning, pattern in _MEANINGS.items():
        if re.fullmatch(pattern, word):
            return meaning
    raise InputError(
        say(
            "{where}: the label {text!r} could mean either. Write 1 or include, 0 or exclude, or "
            "leave it empty.",
            where=where,
            text=text[:40],
        )
    )
