"""Finds which column of a question file holds what, by the names that people give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.opening import Column, Table, name_key

ID = ("id", "problem_id", "question_id", "qid", "realidx", "問題番号", "番号", "no", "number", "#")
TEXT = ("question", "question_text", "problem_text", "stem", "問題文", "問題", "設問", "質問")
TEXT_FALLBACK = ("problem", "prompt", "questions", "text", "q", "input")
CONTEXT = ("context", "case", "case_text", "vignette", "scenario", "passage", "abstract", "症例")
CHOICES = ("choices", "options", "answer_choices", "answer_options", "選択肢")
# A list under "gold" holds answers of which any is right; elsewhere, the letters of one answer.
GOLD = "gold"
KEY = (
    *(GOLD, "answer_idx", "correct_answer", "correct_answers", "correct_option", "correct_choice"),
    *("answer_key", "正解", "正答", "answer", "answers", "correct", "key", "final_decision"),
    *("答え", "答", "解答", "label", "target", "solution", "cop"),
)
SELECT = ("select", "選択数")
POINTS = ("points", "marks", "配点")
GROUP = ("year", "group", "年度", "年")
CATEGORY = ("category", "subject", "topic", "specialty", "分野", "科目", "subject_name")
EXPLANATION = ("explanation", "rationale", "exp", "解説")

ROLES = ("question", "choices", "answer", "id", "context", "year", "category", "points", "select")
WANTED = (*ID, *TEXT, *CONTEXT, *CHOICES, *KEY, *"abcd", "input")

_NUMERALS = {
    name: place
    for names in (("one", "two", "three", "four", "five", "six"), "アイウエオカ")
    for place, name in enumerate(names, 1)
}
_ONE_CHOICE = re.compile(
    rf"(option|opt|op|choice|answer|ans|選択肢)?([a-z]|\d{{1,2}}|{'|'.join(_NUMERALS)})"
)


@dataclass(frozen=True)
class FieldSpec:
    """What the user says of a file's columns, where their names do not tell."""

    columns: Sequence[tuple[str, str]] = field(default_factory=list)
    """Each a role and the name of a column."""
    key_base: int | None = None
    """The number of the first choice, in a numbered key."""

    def find(self, table: Table, role: str) -> list[Column]:
        fix = say("Correct the name given for {role}.", role=role)
        names = [name for own_role, name in self.columns if own_role == role]
        return [table.require(repr(name), name, fix=fix)[0] for name in names]


class ColumnMap:
    """Which column holds what. A column that the user named has that role and no other."""

    def __init__(self, table: Table, spec: FieldSpec) -> None:
        named = {role: spec.find(table, role) for role in ROLES}
        taken = [column for each in named.values() for column in each]

        def find(role: str, *names: str) -> list[Column]:
            return named.get(role) or [c for c in table.find(*names) if c not in taken]

        self.text = find("question", *TEXT) or table.require(
            "question",
            *TEXT_FALLBACK,
            fix=say("Name that column question, or add --column question=NAME."),
        )
        self.key = named["answer"] or table.require(
            "answer",
            *KEY,
            fix=say("Name the key's column answer, or add --column answer=NAME."),
        )
        if table.has_header:
            # A blank key must not be filled from another column, such as a student's answer.
            self.key = self.key[:1]
        self.choices, self.numbered = find("choices", *CHOICES), False
        self.each_choice = [[column] for column in named["choices"]]
        if len(self.each_choice) == 1:
            self.each_choice = []
        elif not self.each_choice:
            self.each_choice, self.numbered = _choice_columns(table, [*self.text, *taken])
        self.id, self.context = find("id", *ID), find("context", *CONTEXT)
        self.select, self.points = find("select", *SELECT), find("points", *POINTS)
        self.group, self.category = find("year", *GROUP), find("category", *CATEGORY)
        self.section, self.any_counts = table.find("section"), table.find("any_answer_counts")
        self.has_image, self.text_only = table.find("has_image"), table.find("text_only")
        self.explanation = [c for c in table.columns if name_key(c.name) in EXPLANATION]
        self.path, self.key_base = table.path, spec.key_base


def _choice_columns(table: Table, taken: list[Column]) -> tuple[list[list[Column]], bool]:
    """The columns A, B, C or "Option 1", "Option 2" in order, and whether they are numbered."""
    families: dict[tuple[str, bool], dict[int, str]] = {}
    for column in table.columns:
        if column not in taken and (match := _ONE_CHOICE.fullmatch(name_key(column.name))):
            label = str(_NUMERALS.get(match[2], match[2]))
            numbered = label.isdigit()
            place = int(label) if numbered else ord(label) - ord("a") + 1
            families.setdefault((match[1] or "", numbered), {})[place] = column.name
    runs = {family: names for family, names in families.items() if {1, 2} <= names.keys()}
    if len(runs) > 1:
        firsts = " and ".join(repr(names[1]) for names in runs.values())
        raise InputError(
            say(
                "{path} has choices under both {firsts}. Keep one set.",
                path=table.path,
                firsts=firsts,
            )
        )
    for (_, numbered), names in runs.items():
        first = 0 if 0 in names else 1
        places = next(place for place in range(first, 101) if place not in names)
        if places + 1 in names:
            raise InputError(
                say(
                    "{path} has no choice between {before!r} and {after!r}. Check the headers.",
                    path=table.path,
                    before=names[places - 1],
                    after=names[places + 1],
                )
            )
        return [table.find(names[place]) for place in range(first, places)], numbered and first == 1
    return [], False
