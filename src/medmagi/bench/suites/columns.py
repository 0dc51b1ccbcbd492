"""The names that people give the columns of a question file. The first that is found wins."""

import re

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.opening import Column, Table, name_key

ID = ("id", "problem_id", "question_id", "qid", "realidx", "問題番号", "番号", "no", "number", "#")
TEXT = ("question", "question_text", "problem_text", "stem", "問題文", "問題", "設問", "質問")
TEXT_AT_A_PINCH = ("problem", "prompt", "questions", "text", "q", "input")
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

WANTED = (*ID, *TEXT, *CONTEXT, *CHOICES, *KEY, *"abcd", "input")

_NUMERALS = {
    name: place
    for names in (("one", "two", "three", "four", "five", "six"), "アイウエオカ")
    for place, name in enumerate(names, 1)
}
_ONE_CHOICE = re.compile(
    rf"(option|opt|op|choice|answer|ans|選択肢)?([a-z]|\d{{1,2}}|{'|'.join(_NUMERALS)})"
)


def choice_columns(table: Table, taken: list[Column]) -> tuple[list[list[Column]], bool]:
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
