"""Rules of Japan's medical licensing exam: years, sections, pass marks and numeric keys."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from medmagi.bench.problems import Problem, Section

QUESTIONS_A_YEAR = 400
MOST_CONTRAINDICATED = 3
# Required and general section, as the ministry published them.
PASS_MARKS = {
    "2018": (160, 208),
    "2019": (160, 209),
    "2020": (158, 217),
    "2021": (160, 209),
    "2022": (158, 214),
}

_ID = re.compile(r"(1\d\d)([A-I])\d+")
_YEAR_OF_EXAM_ZERO = 1906
_SERIES_OPENING = "次の文を読み"
_BOXES = re.compile(r"解答\s*[:：]\s*([\d,.．\s]*[①-⑨][①-⑨.．,\s]*)")
_LAST_QUESTION = re.compile(r"[^。]*か。(?:[^。]*選べ。)?\s*$")


def year_of_exam(number: int) -> str:
    return str(_YEAR_OF_EXAM_ZERO + number)


def year_of(problem_id: str) -> str | None:
    match = _ID.fullmatch(problem_id)
    return year_of_exam(int(match[1])) if match else None


def section_of(problem_id: str) -> Section | None:
    if not (match := _ID.fullmatch(problem_id)):
        return None
    return "required" if match[2] in "BE" else "general"


def numbers_meant(key: str, text: str) -> list[str]:
    """A key may be just the digits for the answer sheet's boxes: "04" under 解答：①.② is 0.4."""
    meant = _canonical(key)
    boxes = _BOXES.search(text)
    if not boxes or not key.isdigit() or len(re.findall("[①-⑨]", boxes[1])) != len(key):
        return [meant]
    digits = iter(key)
    filled = re.sub("[①-⑨]", lambda _: next(digits), boxes[1].partition("\n")[0])
    number = re.sub(r"[,\s]", "", filled).replace("．", ".").rstrip(".")
    if number.count(".") > 1:
        return [meant]
    # The digits alone are what a candidate marks, so they count too. But "04" is not 4.
    return list(dict.fromkeys([_canonical(number), *([key] if key == meant else [])]))


def _canonical(number: str) -> str:
    return f"{Decimal(number).normalize():f}" if Decimal(number) else "0"


def with_cases(problems: Iterable[Problem]) -> Iterator[tuple[Problem, str]]:
    """Each problem with the case that it follows and lacks, or "". Only the first has the text."""
    case, left = "", 0
    for problem in problems:
        if problem.section and problem.text.startswith(_SERIES_OPENING) and not problem.context:
            case = _LAST_QUESTION.sub("", problem.text)
            left = 1 if problem.section == "required" else 2
            yield problem, ""
        else:
            yield problem, case if left > 0 and not problem.context else ""
            left -= 1
