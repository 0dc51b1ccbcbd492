"""MeSH's other names for a heading, to suggest where a database does not know the heading."""

import asyncio
import re

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence.eutils import EUtils
from medmagi.evidence.source import Context

_HEADING = re.compile(
    r'(?:"([^"]+)"|((?:(?!(?:AND|OR|NOT)\b)\b[\w,-]+ ?)++)) ?(?i:\[(?:mh|mesh|majr)[^\]]*\])'
)
_MOST_HEADINGS = 5


async def suggestions(job: Context, query: str) -> list[str]:
    """Never added unasked, as entry terms are not all synonyms: Anxiety lists Hypervigilance."""
    typed = (quoted or bare for quoted, bare in _HEADING.findall(query))
    headings = list(dict.fromkeys(each.partition("/")[0].strip() for each in typed))

    async def note(heading: str) -> str:
        try:
            terms = await EUtils(job).entry_terms(heading)
        except SourceError as error:
            return str(error)
        if not terms:
            return say("{heading} is not a MeSH heading.", heading=heading)
        # "Caregiver, Family" is in no abstract.
        others = " OR ".join(f'"{term}"' for term in terms if "," not in term)
        return say(
            "MeSH has these names for {heading}, which you may want to add: {others}",
            heading=heading,
            others=others or f'"{terms[0]}"',
        )

    return list(await asyncio.gather(*map(note, headings[:_MOST_HEADINGS])))
