"""Groups the reports of one trial by its registry numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from medmagi.files.tables.rows import letters_of

K = TypeVar("K")
Trial = Sequence[str]
"""The numbers of one trial, which may be in several registries."""

# ClinicalTrials.gov, the WHO's primary registries and those of Japan's network.
_NUMBER = re.compile(
    r"(?<![A-Z])(?:"
    r"(?:NCT|ISRCTN|ACTRN|DRKS|PACTR|KCT|TCTR|RPCEC|LBCTR|ITMCTR|NTR|UMIN|JAPICCTI)"
    r"[ :#=-]{0,2}\d{3,}"
    r"|IRCT ?\d+N\d+|CHICTR[ -]?(?:[A-Z]{2,4}-)?\d{8,}|JRCT[A-Z]?\d{9,}|RBR-[A-Z\d]{6,}"
    r"|(?:SL)?CTRI?/\d{4}/[\d/]+\d|(?<!\d)20\d\d-\d{6}-\d\d"
    r")"
)


def numbers_in(text: str) -> list[str]:
    """Each in one spelling: "NCT 00882830" is NCT00882830."""
    narrow = re.sub("[‐-–−]", "-", unicodedata.normalize("NFKC", text).upper())
    found = _NUMBER.findall(narrow.replace("EUCTR", " "))
    return list(dict.fromkeys(re.sub(r"[\s:#=]|(?<=[A-Z])-(?=\d+$)", "", n) for n in found))


def agreed_trials(said: Sequence[Sequence[Trial]]) -> list[Trial]:
    """From what each seat gave as the paper's own: the numbers that all of them gave."""
    given = [{number for trial in trials for number in trial} for trials in said]
    if not given:
        return []
    agreed = set.intersection(*given)
    # Where they differ on whether two numbers are one trial, the numbers stay apart.
    trials = ([n for n in trial if n in agreed] for trial in max(said, key=len))
    return [trial for trial in trials if trial]


def named_trials(text: str) -> list[Trial]:
    """What a person typed: a registry number or any name, and a semicolon between studies."""
    names = (" ".join(name.split()) for name in re.split("[;；]", text))
    return [numbers_in(name) or [name] for name in names if name]


def short_names(studies: Mapping[K, str]) -> dict[K, str]:
    """A forest plot is better labelled "Ussher 2015" than "Ussher 2015 [3fa9c1]"."""
    short = {name: name.partition(" [")[0] for name in studies.values()}
    shared = Counter(short.values())
    return {key: name if shared[short[name]] > 1 else short[name] for key, name in studies.items()}


def studies_of(reports: Mapping[int, Iterable[Trial]]) -> dict[int, list[str]]:
    """The studies of each report, under one name for each. A report of two joins neither."""
    names: dict[str, str] = {}
    group: dict[str, set[str]] = {}
    for trial in (trial for trials in reports.values() for trial in trials):
        keys = {letters_of(name) for name in trial}
        names = {letters_of(name): name for name in trial} | names
        joined = keys.union(*(group.get(key, ()) for key in keys))
        group.update(dict.fromkeys(joined, joined))

    def name_of(trial: Trial) -> str:
        known_as = [names[key] for key in group[letters_of(trial[0])]]
        return min(known_as, key=lambda name: (not numbers_in(name), name))

    return {index: list(dict.fromkeys(map(name_of, trials))) for index, trials in reports.items()}
