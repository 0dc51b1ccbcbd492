"""Which labels are of the product that a question names. A look-alike has another dose."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from medmagi.files.documents.labels.spl import Label
from medmagi.text.sentences import plain

# These do not make another drug of a name, as "glargine" or "deruxtecan" does.
_SALTS = frozenset(
    """acetate acetonide acid alfa anhydrous aspartate axetil benzoate besylate bicarbonate
    bisulfate bitartrate bromide calcium carbonate chloride cilexetil citrate cypionate decanoate
    dihydrate dihydrochloride dimesylate dipropionate disodium enanthate etexilate fumarate furoate
    gluconate hemihydrate hyclate hydrobromide hydrochloride lactate magnesium malate maleate
    medoxomil meglumine mesylate mofetil monohydrate oxalate palmitate pamoate phosphate potassium
    propanediol propionate proxetil saccharate sodium succinate sulfate tartrate tosylate trihydrate
    tromethamine valerate xinafoate""".split()  # noqa: SIM905
)
_SHORT_FORMS = {"hcl": "hydrochloride", "sulphate": "sulfate"}
# After a drug's name. Elsewhere, ER and CR are a receptor and a remission.
_MODIFIED = frozenset(("er", "xr", "xl", "sr", "cr", "la", "cd", "dr"))
_RELEASES = ("immediate", "extended", "sustained", "prolonged", "modified", "controlled", "delayed")
_MOST_PRODUCTS = 3


def words_of(text: str) -> list[str]:
    words = re.findall(r"[a-z]+\d*|\d+|[,;]", re.sub(r"['®™]", "", plain(text)).lower())
    return [_SHORT_FORMS.get(word, word) for word in words]


@dataclass(frozen=True)
class Named:
    label: Label
    places: frozenset[int]
    """Of the words that name it."""
    is_whole: bool = True
    """False where they are only the start of its brand."""


def named_in(words: Sequence[str], labels: Iterable[Label]) -> list[Named]:
    """The longest name wins: "Keytruda Qlex" is not Keytruda, nor "Keytruda" Keytruda Qlex."""
    found = [each for label in labels for each in _mentions(words, label)]

    def beats(one: Named, other: Named) -> bool:
        if one.places == other.places:
            return one.is_whole and not other.is_whole
        # "Lisinopril and hydrochlorothiazide" may be one tablet or two.
        return one.places > other.places and all(words[place] != "and" for place in one.places)

    return [each for each in found if not any(beats(other, each) for other in found)]


def made_of(ingredients: Iterable[str], labels: Iterable[Label]) -> list[Label]:
    wanted = {_moiety(name) for name in ingredients}
    return [label for label in labels if moieties(label) == wanted]


def moieties(label: Label) -> set[tuple[str, ...]]:
    return {_moiety(name) for name in label.ingredients}


def best_of(
    labels: Iterable[Label], words: Sequence[str], fit: Callable[[Label], float]
) -> tuple[list[Label], list[Label]]:
    """One label for each product of a drug, the likeliest first; and the products left over.

    Every maker and repackager files its own copy. The originator's stands for them all.
    """

    def form(label: Label) -> tuple[list[str], list[str], str]:
        return sorted(map(str.lower, label.ingredients)), sorted(label.routes), label.release

    products: list[Label] = []
    for _, copies in groupby(sorted(labels, key=form), form):
        ranked = sorted(copies, key=_standing, reverse=True)
        # One substance can have a brand, and a dose, for each use: Ozempic and Wegovy.
        brands = {each.brand.lower(): each for each in ranked[::-1] if _is_originators(each)}
        products += brands.values() or ranked[:1]

    def asked_for(label: Label) -> int:
        return len({*words_of(" ".join(label.routes))} & {*words})

    products.sort(key=_standing, reverse=True)
    kept = [each for each in products if _has_the_release_asked_for(each, words)]
    most = max(map(asked_for, kept), default=0)
    kept = [each for each in kept if asked_for(each) == most]
    kept = sorted(kept, key=lambda label: (-fit(label), bool(label.release)))[:_MOST_PRODUCTS]
    return kept, [each for each in products if each not in kept]


def name_of(label: Label, *, in_full: bool = True) -> str:
    is_told = (in_full or not label.brand) and label.generic.lower() != label.brand.lower()
    about = [label.generic * is_told, label.release, *label.routes]
    said = ", ".join(filter(None, about)).lower()
    return f"{label.brand} ({said})" if label.brand and said else label.brand or said


def _has_the_release_asked_for(label: Label, words: Sequence[str]) -> bool:
    """Adderall's doses are not those of Adderall XR, and the other way round."""
    own = words_of(f"{label.brand} {label.generic}")
    is_modified = bool(label.release or _MODIFIED.intersection(own))
    for before, word in pairwise(words):
        if before in own and word in _MODIFIED:
            return is_modified
        if word == "release" and before in _RELEASES:
            return is_modified != (before == "immediate")
    return True


def _standing(label: Label) -> tuple[bool, bool, str]:
    return not label.is_repackaged, _is_originators(label), label.date or ""


def _is_originators(label: Label) -> bool:
    is_branded = words_of(label.brand)[:1] != words_of(label.generic)[:1]
    is_new = label.is_only_a_title or label.application.startswith(("NDA", "BLA"))
    return is_branded and is_new and not label.is_repackaged


def _moiety(ingredient: str) -> tuple[str, ...]:
    # A biologic's name ends in four letters that tell its maker.
    words = words_of(re.sub(r"(?<=\w{4})-[A-Za-z]{4}$", "", ingredient))
    return (*words[:1], *(word for word in words[1:] if word not in _SALTS))


def _mentions(words: Sequence[str], label: Label) -> Iterator[Named]:
    brand = [word for word in words_of(label.brand) if word.isalnum()]
    for start, word in enumerate(words):
        if places := _ingredients_at(words, start, label):
            yield Named(label, places)
        # A shop's "Migraine" or "Pain Relief" is named for what it treats.
        is_a_name = word not in words_of(label.sold_for) and word not in words_of(label.generic)
        if brand[:1] == [word] and is_a_name:
            pairs = zip(brand, words[start:], strict=False)
            shared = next((n for n, (a, b) in enumerate([*pairs, (0, 1)]) if a != b), 0)
            if shared == len(brand) or shared > 1:
                yield Named(label, frozenset(range(start, start + shared)), shared == len(brand))


def _ingredients_at(words: Sequence[str], start: int, label: Label) -> frozenset[int]:
    """The words from `start` on, if they name all its ingredients and not another salt."""
    own = set(words_of(" ".join([*label.ingredients, label.generic, "and"])))
    end = next((n for n in range(start, len(words)) if words[n] not in own), len(words))
    needed = {word for moiety in moieties(label) for word in moiety}
    while end > start and not words[end - 1].strip(",;").removeprefix("and"):
        end -= 1
    is_another_salt = (
        own & _SALTS and end == start + 1 and _SALTS.intersection(words[end : end + 1])
    )
    if words[start] not in needed or not needed <= set(words[start:end]) or is_another_salt:
        return frozenset()
    return frozenset(range(start, end))
