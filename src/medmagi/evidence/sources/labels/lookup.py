"""From a question to the labels of the drugs that it names."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TypeVar

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence.source import Query
from medmagi.evidence.sources.labels import products
from medmagi.evidence.sources.labels.excerpt import DOSE
from medmagi.evidence.sources.labels.products import words_of
from medmagi.evidence.sources.labels.services import (
    DailyMed,
    OpenFDA,
    RxNorm,
    narrower_queries,
    query_for_name,
)
from medmagi.files.documents.labels.spl import Label
from medmagi.text.lexicon import rarest_first
from medmagi.text.terms import is_general

T = TypeVar("T")

# Each word costs a request, of the 1,000 a day that openFDA allows with no key.
_MOST_WORDS, _MOST_WORDS_OF_DRUGS = 8, 24
_SHORTEST_NAME = 4
_NEARLY_THE_SAME = 0.75


@dataclass
class DrugLookup:
    """One search. Only the plan's drugs are sent; with none, any term may be a drug's name."""

    query: Query
    fda: OpenFDA
    rxnorm: RxNorm
    dailymed: DailyMed | None
    notes: list[str] = field(default_factory=list)
    seen: dict[str, Label] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.typed = words_of(self.query.text)
        drugs = self.query.drugs
        self._planned = words_of(" ; ".join(self.query.terms if drugs is None else drugs))
        self._failures: dict[str, SourceError] = {}
        self._crowded: set[str] = set()
        self._lacking: list[str] = []
        words = rarest_first(filter(_may_be_a_drug, dict.fromkeys(self._planned)))
        most = _MOST_WORDS if drugs is None else _MOST_WORDS_OF_DRUGS
        self.words, self._unasked = words[:most], words[most:]
        self._known: dict[str, list[str]] = {}

    async def drugs(self) -> list[list[Label]]:
        """For each drug that is named, all the labels that came."""
        known = self._known = await self._look_up_everywhere()
        await asyncio.gather(*(self._look_up_ingredients(*each) for each in known.items()))
        missing = [word for word in known if not self._by_ingredients(word, known[word])]
        if not (self._named(self.typed) or self._named(self._planned) or known):
            missing = self.words
        await self._look_up_titles([*missing, *self._failures])
        drugs = self._chosen(known)
        if not drugs and self._failures:
            raise next(iter(self._failures.values()))
        if not drugs:
            await self._suggest_spellings(word for word in self.words if word not in known)
        self.notes += map(str, self._failures.values())
        if self._unasked:
            self.notes.append(
                say("Not looked up as drugs: {words}.", words=", ".join(self._unasked))
            )
        return drugs

    def without_a_label(self) -> list[str]:
        """The drugs that were looked up in full and have none."""

        def has_none(words: list[str]) -> bool:
            asked = [word for word in words if _may_be_a_drug(word)]
            known = {word: self._known[word] for word in asked if word in self._known}
            tried = {*asked, *(words_of(names[0])[0] for names in known.values())}
            return bool(asked) and not (
                tried & {*self._failures, *self._unasked}
                or products.named_in(words, self.seen.values())
                or any(self._by_ingredients(*each) for each in known.items())
            )

        planned = [drug for drug in self.query.drugs or () if has_none(words_of(drug))]
        named = {word for drug in planned for word in words_of(drug)}
        others = [] if self._failures else dict.fromkeys(self._lacking)
        return [*planned, *(word for word in others if word not in named)]

    async def _look_up_everywhere(self) -> dict[str, list[str]]:
        """Returns the ingredients of each word that RxNorm knows, and openFDA has no label of."""
        lookups = {
            word: asyncio.create_task(self._extra(self.rxnorm.ingredients, word))
            for word in self.words
        }
        try:
            await asyncio.gather(*map(self._look_up, self.words))
            await self._narrow(word for word in self.words if self._has_a_label(word))
            # RxNorm is waited for only if it may have something to add.
            unknown = [word for word in self.words if not self._is_settled(word)]
            return {word: names for word in unknown if (names := await lookups[word])}
        finally:
            for lookup in lookups.values():
                lookup.cancel()

    async def _extra(self, call: Callable[[str], Awaitable[list[T]]], word: str) -> list[T]:
        try:
            return await call(word)
        except SourceError as error:
            self.notes.append(str(error))
            return []

    async def _look_up(self, word: str, query: str = "") -> None:
        try:
            hits = await self.fda.search(query or query_for_name(word))
        except SourceError as error:
            self._failures[word] = error
            return
        self.seen |= {label.set_id: label for label in hits.items if label.set_id not in self.seen}
        if not query and (hits.count or 0) > len(hits.items):
            self._crowded.add(word)

    async def _narrow(self, words: Iterable[str], following: str | None = None) -> None:
        pairs = [*zip(self.typed, self.typed[1:], strict=False)]
        pairs += zip(self._planned, self._planned[1:], strict=False)
        after = {first: second for first, second in pairs[::-1] if second in self.words}
        crowded = self._crowded.intersection(words)
        self._crowded -= crowded
        await asyncio.gather(
            *(
                self._look_up(word, query)
                for word in sorted(crowded)
                for query in narrower_queries(word, following or after.get(word))
            )
        )

    def _has_a_label(self, word: str) -> bool:
        """Whether it is the name of an ingredient, though perhaps only in combinations."""
        names = (name for label in self.seen.values() for name in products.moieties(label))
        return self._is_settled(word) or any(name[:1] == (word,) for name in names)

    def _is_settled(self, word: str) -> bool:
        return any(
            words[place] == word
            for words in (self.typed, self._planned)
            for each in products.named_in(words, self.seen.values())
            for place in each.places
        )

    def _named(self, words: list[str]) -> list[list[Label]]:
        """In the order that they are named."""
        drugs: dict[tuple[int, ...], list[Label]] = {}
        for each in products.named_in(words, self.seen.values()):
            drugs.setdefault(tuple(sorted(each.places)), []).append(each.label)
        return [drugs[places] for places in sorted(drugs)]

    async def _look_up_ingredients(self, word: str, ingredients: list[str]) -> None:
        """For a brand that has no label of its own, or a name as other countries spell it."""
        first, *others = (words_of(name)[0] for name in ingredients)
        if not (first == word or word in self._failures or self._by_ingredients(word, ingredients)):
            await self._look_up(first)
            await self._narrow([first], next(iter(others), None))

    async def _look_up_titles(self, words: list[str]) -> None:
        """openFDA can find only a part of its labels by name."""
        if self.dailymed:
            searches = (self._extra(self.dailymed.search, word) for word in dict.fromkeys(words))
            listed = await asyncio.gather(*searches)
            self.seen = {label.set_id: label for each in listed for label in each} | self.seen

    def _by_ingredients(self, word: str, ingredients: list[str]) -> list[Label]:
        """None for "metoprolol" of "metoprolol succinate", which must not bring the tartrate."""
        if words_of(ingredients[0])[0] == word:
            return []
        labels = products.made_of(ingredients, self.seen.values())
        return [label for label in labels if word in words_of(label.brand)] or labels

    def _chosen(self, known: dict[str, list[str]]) -> list[list[Label]]:
        """A model may translate a name, or give a brand's ingredient. It may not guess a name."""
        left = {word: names for word, names in known.items() if not self._is_settled(word)}
        drugs = self._named(self.typed)
        drugs += filter(None, (self._resolved(w, left[w]) for w in left if w in self.typed))
        if not self.query.standalone:
            return drugs
        planned = [("", labels) for labels in self._named(self._planned)]
        planned += [(w, self._resolved(w, left[w])) for w in left if w not in self.typed]
        for word, labels in planned:
            if labels and self._is_another_drug(labels[0], drugs):
                name = " + ".join(sorted(map(" ".join, products.moieties(labels[0]))))
                if not self._is_a_guess([word, *name.split(), labels[0].brand.lower()], known):
                    self.notes.append(_taken_to_be(name))
                    drugs.append(labels)
        return drugs

    def _resolved(self, word: str, ingredients: list[str]) -> list[Label]:
        labels = self._by_ingredients(word, ingredients)
        if not labels:
            self._lacking.append(word)
        elif word not in words_of(labels[0].brand):
            note = say(
                "No label was found under the name {name}. RxNorm gives it as {ingredients}; "
                "another product of that may differ in form and dose.",
                name=word,
                ingredients=" + ".join(ingredients),
            )
            self.notes.append(note)
        return labels

    def _is_another_drug(self, label: Label, drugs: list[list[Label]]) -> bool:
        """The question's own "metoprolol succinate" is not the plan's "metoprolol"."""
        names = products.moieties(label)
        is_typed = all(set(name) <= set(self.typed) for name in names)
        return not (is_typed or any(names & products.moieties(each[0]) for each in drugs))

    def _is_a_guess(self, names: list[str], known: dict[str, list[str]]) -> bool:
        """Whether the plan's name is nearly one that was typed: its correction, or a look-alike."""
        slips = [word for word in self.typed if word not in names and _near(word, names)]
        for word in slips:
            if word not in known and not self._is_settled(word):
                self._suggest(word, _near(word, names))
        return bool(slips)

    async def _suggest_spellings(self, unknown: Iterable[str]) -> None:
        typed = [word for word in unknown if word in self.typed]
        spellings = await asyncio.gather(*(self._extra(self.rxnorm.spellings, w) for w in typed))
        for word, names in zip(typed, spellings, strict=True):
            self._suggest(word, _near(word, [name for name in names if name != word]))

    def _suggest(self, word: str, names: list[str]) -> None:
        if names:
            note = say(
                "No label is named {word}. If you meant {names}, ask again with that spelling.",
                word=word,
                names=" / ".join(names),
            )
            self.notes.append(note)


def _taken_to_be(name: str) -> str:
    return say("The model that planned the search took the drug to be {name}.", name=name)


def _may_be_a_drug(word: str) -> bool:
    is_a_word = len(word) >= _SHORTEST_NAME and word[0].isalpha()
    return is_a_word and not (is_general(word) or DOSE.fullmatch(word))


def _near(word: str, names: list[str]) -> list[str]:
    return get_close_matches(word, list(dict.fromkeys(names)), cutoff=_NEARLY_THE_SAME)
