"""The numbers in a text, each with its unit."""

import re
from decimal import Decimal

from medmagi.sentences import plain

_QUANTITY = re.compile(
    r"(?<![A-Za-z\d.^])(?P<value>\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})"
    r"(?P<power>\^-?\d{1,3})?[ -]?"
    r"(?P<unit>%|(?:[kmμun]?g|mcg|[dmμ]?[lL]|[mμn]?mol|mmHg|IU|mEq)(?:/[a-zA-Z]{1,4})*(?![a-zA-Z]))?"
)


def missing_quantities(claim: str, source: str) -> list[str]:
    """The claim's quantities that the source does not state."""
    stated = {_key(match) for match in _QUANTITY.finditer(plain(source))}
    stated |= {(value, power, "") for value, power, _ in stated}
    return [m[0].strip(" -") for m in _QUANTITY.finditer(plain(claim)) if _key(m) not in stated]


def _key(match: re.Match[str]) -> tuple[Decimal, str, str]:
    unit = re.sub("^(?:mc|u)", "μ", (match["unit"] or "").lower())
    return Decimal(match["value"].replace(",", "")), match["power"] or "", unit
