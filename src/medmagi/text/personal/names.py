"""Names in Latin letters: known by the lexicon, and by where they stand in the sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from medmagi.text.lexicon import WordEntry, ends_like_a_drug, look_up
from medmagi.text.personal.mention import Certainty, Mention
from medmagi.text.terms import is_question_word

_WORD = re.compile(r"(?<![\dA-Za-zÀ-ỹ])(?:[OoDd]'(?=\w\w))?[A-Za-zÀ-ɏḀ-ỹ]++(?!\d)")
_OPENS_A_SENTENCE = re.compile(r"(?:^|[.?!:\n])\W*$")
_PARTICLES = r"(?:van|von|der|den|de|del|della|di|da|dos|la|le|al|el|bin|ibn)"
_WITHIN_A_NAME = re.compile(rf"[ -]|,? (?:[A-Zb-z]\.? |(?i:{_PARTICLES})[ -]){{1,2}}")
# What comes before a name. MS, MR and DR are also a disease, a scan and a retinopathy.
_TITLE = re.compile(
    r"\b(?:(?-i:Mr|Ms|Dr|Miss)|mrs|mx|prof|(?:sur)?name(?: is|:)|named)[.:]? +(?:[a-z]\.? )*$", re.I
)
_PERSON = re.compile(
    r"\b(?:mr|ms|dr|miss|pt|patient|client|resident|called|re|baby|mother|mum|mom|father|dad|son"
    r"|daughter|wife|husband|partner|sister|brother|aunt|uncle|grand[a-z]+|friend|neighbou?r)"
    r"[.:,]? +\(?(?:[a-z]\.? )?$|\b[A-Z]\. ?$",
    re.I,
)
_GIVEN_TO = re.compile(r"\b(?:for|give|saw|tell|told|start|put|switch|lives in) $", re.I)
# What follows one: an age, or what a patient does.
_AS_A_PERSON = re.compile(
    r"(?:,| \(| is(?: an?)?| aged?)? ?\d{1,3}(?: ?(?:[FMfm]|y/?o|yrs?)\b|[ -]year|[,)]| and\b)"
    r"| (?:ha[sd]|have|takes?|took|weighs|needs?|wants?|came|presents|fell|stop|start|who"
    r"|is (?:on|going|taking|pregnant|allergic))\b|'s (?!disease|syndrome)|\s*(?:さん|様|氏)"
)
# What is named after its discoverer, its town or its sponsor.
_AS_AN_EPONYM = re.compile(
    r"(?:'s?)?(?:[ -][A-Z]\w+){0,2}[ -](?:(?-i:[IV]+|[1-4][a-c]?)\b(?![,)])|(?:disease|syndrome"
    r"|sign|score|scale|criteria|classification|grade|stage|type|class|index|rule|equation|formula"
    r"|test|procedure|operation|repair|technique|man(?:oeuvre|euver)|catheter|tube|fracture|virus"
    r"|study|trial|cohort|review|guideline|protocol|diet|solution|lactate|wort|stain|cell)s?\b)",
    re.I,
)
_PRONOUN = re.compile(r"\b(?:he|she|him|his|her)\b", re.I)
_TAKEN = re.compile(r"\b(?:on|takes?|taking|of|with|and|or|to|stop|use|started) $", re.I)
_LONGEST_ACRONYM, _NEARBY = 4, 30


@dataclass(frozen=True)
class _Word:
    text: str
    start: int
    entry: WordEntry
    before: str
    after: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_capitalised(self) -> bool:
        return self.text[0].isupper() and not self.is_an_acronym

    @property
    def is_an_acronym(self) -> bool:
        capitals = sum(map(str.isupper, self.text))
        return capitals > 1 and len(self.text) <= _LONGEST_ACRONYM

    @property
    def stands_out(self) -> bool:
        return self.is_capitalised and not _OPENS_A_SENTENCE.search(self.before)

    @property
    def is_strange(self) -> bool:
        """A rare name, a new drug or a slip."""
        is_known = self.entry.is_a_word or self.entry.is_proper_noun or self.is_only_a_name
        return not is_known and (len(self.text) > _LONGEST_ACRONYM or self.is_capitalised)

    @property
    def is_only_a_name(self) -> bool:
        entry = self.entry
        if entry.is_everyday or self.is_an_acronym:
            return False
        is_shorthand = len(self.text) <= _LONGEST_ACRONYM and not self.is_capitalised
        if entry.is_a_common_name:
            return len(self.text) > 2
        is_usual = entry.is_a_name and (entry.is_usual_somewhere or entry.is_proper_noun)
        return is_usual and not (entry.is_clinical or is_shorthand)

    @property
    def may_be_a_name(self) -> bool:
        entry = self.entry
        if is_question_word(self.text) or not self.text[1:]:
            return self.stands_out and entry.is_common_given_name
        if self.is_an_acronym:
            return entry.is_a_common_name and bool(self.text[2:])
        if entry.is_everyday:
            return entry.is_a_common_name or (entry.is_a_name and self.stands_out)
        if entry.is_a_drug:
            return entry.is_a_common_name or entry.is_usual_somewhere
        return entry.is_a_name or self.is_strange or (entry.is_proper_noun and self.stands_out)

    @property
    def is_an_eponym(self) -> bool:
        # "Addison's" by itself is the disease.
        owned = re.match(r"'s\b ?(\w*)", self.after)
        if owned and self.entry.is_eponym and (not owned[1] or is_question_word(owned[1])):
            return True
        following = re.match(r"(?:'s?)?[ -](\w+)", self.after)
        american = re.sub("[ao]e", "e", following[1]) if following else ""
        if following and any(
            look_up(f"{self.text} {w}").is_eponym for w in (following[1], american)
        ):
            return True
        return bool(_AS_AN_EPONYM.match(self.after))


def mentions(text: str, others: Sequence[Mention]) -> Iterator[Mention]:
    """`others` are the identifiers already found. Beside one, a doubtful word is taken for more."""
    words = [
        _Word(m[0], m.start(), look_up(m[0]), _before(text, m.start()), text[m.end() :][:_NEARBY])
        for m in _WORD.finditer(text)
        if not any(each.start <= m.start() < each.end for each in others)
    ]
    runs = [(run, _certainty(run)) for run in _runs(words, text)]
    names_someone = bool(others) or any(certainty == "sure" for _, certainty in runs)
    has_a_pronoun = bool(_PRONOUN.search(text))
    for run, certainty in runs:
        if certainty := certainty or _in_company(run, names_someone, has_a_pronoun):
            title = _TITLE.search(run[0].before)
            start = run[0].start - (len(title[0]) if title else 0)
            is_marked = title or _PERSON.search(run[0].before) or _AS_A_PERSON.match(run[-1].after)
            # A weak planner copies a patient's name into its terms, so none may overrule "sure".
            is_by_spelling = not (is_marked or has_a_pronoun or certainty == "sure")
            yield Mention(start, text[start : run[-1].end], certainty, is_by_spelling)


def _before(text: str, place: int) -> str:
    return text[max(0, place - _NEARBY) : place]


def _runs(words: list[_Word], text: str) -> list[list[_Word]]:
    """Neighbouring words that could make up one name."""
    runs: list[list[_Word]] = []
    for word in words:
        gap = text[runs[-1][-1].end : word.start] if runs else ""
        is_next = bool(_WITHIN_A_NAME.fullmatch(gap)) or (
            gap.strip() == "," and _is_inverted(runs[-1], word)
        )
        if is_next and (word.may_be_a_name or _ends_a_name(runs[-1], word)):
            runs[-1].append(word)
        elif _PERSON.search(f"{word.text} ") and not word.entry.is_common_surname:
            continue
        elif word.may_be_a_name or (word.text[1:] and _TITLE.search(word.before)):
            runs.append([word])
    return runs


def _is_inverted(run: list[_Word], word: _Word) -> bool:
    """As in "Smith, John"."""
    return not run[1:] and word.entry.is_given_name and not word.entry.is_eponym


def _ends_a_name(run: list[_Word], word: _Word) -> bool:
    """Any word can be a surname, if it has a capital and follows a given name."""
    is_plain = word.is_capitalised and not is_question_word(word.text)
    return is_plain and not run[1:] and run[0].entry.is_given_name and run[0].is_capitalised


def _certainty(run: list[_Word]) -> Certainty | None:
    first, last = run[0], run[-1]
    # In lower case these may be a disease or a scan, but not before a surname.
    if _TITLE.search(first.before.title() if first.entry.is_common_surname else first.before):
        return "sure"
    is_introduced = bool(_PERSON.search(first.before))
    if _is_an_eponym(run) and not (is_introduced and run[1:]):
        return None
    is_placed = is_introduced or bool(_AS_A_PERSON.match(last.after))
    is_listed = first.entry.is_a_name and not first.entry.is_a_word
    is_placed |= (first.is_capitalised or is_listed) and bool(_GIVEN_TO.search(first.before))
    # Two surnames joined, as in Cockcroft-Gault, name a method unless a person is meant.
    is_joined = all(word.before.endswith("-") for word in run[1:] or run)
    if is_joined and not is_placed:
        return None
    if any(_is_a_full_name(*pair) for pair in pairwise(run)):
        return "sure"
    return _certainty_of_a_part(run, is_introduced=is_introduced, is_placed=is_placed)


def _certainty_of_a_part(
    run: list[_Word], *, is_introduced: bool, is_placed: bool
) -> Certainty | None:
    """Of words that are not plainly a full name. `is_placed`: they stand where a person would."""
    first, last = run[0], run[-1]
    if last.entry.is_eponym and not (is_introduced or last.entry.is_common_given_name):
        return "likely" if is_placed and last.entry.is_common_surname else None
    is_called_so = is_introduced and first.entry.is_given_name and not first.entry.is_a_drug
    if is_called_so and not first.entry.is_everyday and first.text[3:]:
        return "sure"
    if any(word.is_only_a_name for word in run):
        return "sure" if is_placed else "likely"
    if any(word.is_strange and (is_introduced or not ends_like_a_drug(word.text)) for word in run):
        is_a_pair = bool(run[1:]) and not any(word.entry.is_a_word for word in run)
        return "sure" if is_placed and is_a_pair else "unknown" if is_placed or is_a_pair else None
    is_marked = first.is_capitalised or first.entry.is_common_given_name
    is_a_name = first.entry.is_a_common_name or (is_introduced and first.entry.is_a_name)
    return "likely" if is_placed and is_marked and is_a_name else None


def _is_an_eponym(run: list[_Word]) -> bool:
    """Stevens Johnson syndrome is one. John Smith's fracture is not."""
    first, last = run[0], run[-1]
    # In "Harris Hip Score" the capitals are a title's, and no surname follows the first word.
    is_a_title = all(w.entry.is_a_word and not w.entry.is_common_surname for w in run[1:])
    if not run[1:] or (is_a_title and first.is_an_eponym and not first.entry.is_common_given_name):
        return first.is_an_eponym
    if look_up(f"{first.text} {run[1].text}").is_eponym:
        return not first.entry.is_common_given_name or last.is_an_eponym
    is_given = first.entry.is_common_given_name or first.is_strange
    is_given |= first.entry.is_given_name and not (first.entry.is_a_word or first.entry.is_eponym)
    is_given &= not first.after.startswith("-")
    return not is_given and (last.is_an_eponym or first.is_an_eponym)


def _is_a_full_name(first: _Word, second: _Word) -> bool:
    if first.entry.is_common_given_name:
        return not second.entry.is_everyday or second.entry.is_a_common_name or second.stands_out
    are_listed = first.entry.is_given_name and second.entry.is_surname
    if first.is_only_a_name or second.is_only_a_name or (are_listed and first.is_strange):
        return all(w.is_capitalised or not w.entry.is_everyday for w in (first, second))
    is_capitalised = first.is_capitalised and second.is_capitalised
    if is_capitalised and (first.is_strange or second.is_strange):
        return True
    is_inverted = first.after.startswith(",") and second.entry.is_common_given_name
    return is_inverted or (is_capitalised and are_listed)


def _in_company(run: list[_Word], names_someone: bool, has_a_pronoun: bool) -> Certainty | None:
    """A capitalised word in a question that is about one person."""
    first = run[0]
    if _is_an_eponym(run) or first.entry.is_eponym or not (first.is_capitalised and first.text[2:]):
        return None
    if first.is_strange and not ends_like_a_drug(first.text):
        is_about_someone = names_someone or has_a_pronoun
        return "unknown" if is_about_someone and not _TAKEN.search(first.before) else None
    is_proper = first.stands_out and (first.entry.is_proper_noun or first.entry.is_a_common_name)
    return "likely" if is_proper and (names_someone or first.entry.is_common_given_name) else None
