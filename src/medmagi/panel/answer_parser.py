"""Parses the final answer out of a model's reply. An ambiguous reply gives None, never a guess."""

import re
from collections.abc import Iterator
from decimal import Decimal

from medmagi.models.replies import json_object
from medmagi.models.thinking import without_thinking
from medmagi.panel.question import Question
from medmagi.text.sentences import plain

ANSWER_KEYS = ("vote", "answer", "verdict", "decision")

# A marker that can only announce an answer, such as "Answer:", and one that prose also uses.
_FIRM_MARKER = (
    r"\b(?:answers?|vote|verdict)(?:\(s\))?[\"' ]{0,3}[:=]|【(?:最終)?(?:回答|解答|答え?|正解)】"
    r"|(?:答え?|回答|解答|正解|正答|投票) ?:|\\boxed\{|<answer>|^#{0,4} ?(?:final )?answer ?$"
)
_PROSE_MARKER = (
    r"\b(?:answers?|correct (?:choice|option)s?|best (?:choice|option)) (?:is|are|would be)\b"
    r"|\bi (?:would |will |must )?(?:vote|choose)\b|(?:答え|回答|解答|正解|正答)は"
)
# No marker starts inside an English word, and saying so first spares most of the search.
_MARKER = re.compile(
    f"(?!(?<=[a-z])[a-z ])(?:(?P<firm>{_FIRM_MARKER})|{_PROSE_MARKER})", re.I | re.M
)
# What comes before a marker, in its sentence, when the answer is another's or a supposed one.
_NOT_ITS_OWN = re.compile(
    r"(?:\b(?:if|unless|had|were)\b.*|\bAI-\d.{0,12}|\b(?:incorrect|wrong|other|their|previous"
    r"|earlier|initial|first|tempting) |(?:もし|仮に|なら|であれば).*|不|誤った|他の|前回の)$",
    re.I,
)
_DECORATION = re.compile(r"[*_`$]|\\(?:text(?:bf)?|math(?:rm|bf))(?=\{)|\\[()\[\]]")
_LEAD_IN = re.compile(
    r"(?:[\s:、,\"'「【(\[{>#]|-\s|\\boxed|(?:options?|choices?|about|approximately)\b|選択肢|約)*",
    re.I,
)
_LETTER = re.compile(r"([a-z])(?![a-z0-9]|[-'’.][a-z])", re.I)
_JOINER = re.compile(
    r"[)\]}」]?\.? *(?:,? *(?:and|&|および|及び|と)|[,、・;+]|(?<= )) *[(\[{「]?(?:option )?", re.I
)
_ALTERNATIVE = re.compile(
    r"[)\]}」]?,? *(?:or\b|/|または|又は|もしくは|あるいは|か(?!ら)|\?)", re.I
)
_DENIAL = re.compile(
    r"[)\]}」]? *(?:では(?:ない|なく|ありません)|(?:でき|し)(?:ない|ません|かね)"
    r"|[、,]? *と(?:は|も)?(?:[言い]え|[言い]い?切れ|断[言定]でき|限ら|限り)(?:ない|ません|ず)"
    r"|以外|is (?:not|wrong|incorrect))",
    re.I,
)
_GLOSS = re.compile(r" *\([^()\n]{2,80}\)")
_NEXT_LINE = re.compile(r"\s*\n[-\s(]*")
_NEXT_BULLET = re.compile(r" *\n[-・] *(?=[a-z] *(?:\n|$))", re.I)
_ARTICLE = re.compile(r"(?:[aA]|I) +(?!(?:and|or|because|since|as|is)\b|[a-zA-Z]\b)[a-zA-Z0-9]")
_NUMBER = re.compile(
    r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,2}\b)?"
)
_MORE_NUMBER = re.compile(
    r"[,.:]\d| +\d| *(?:[^\d\s(]{1,8} *)?(?:[-–~〜×^]|\b(?:x|to|or|in|out of)\b|または|から|か) *\d"
    r"| *[/x] *\d| *(?:[万億千百]|thousand|[mb]illion)"
)
_WORDS = {
    "maybe": r"(?:maybe|unsure|uncertain|unclear|not settled)\b|どちらとも|不明|判断できない",
    "yes": r"yes\b|はい|賛成|イエス",
    "no": r"no\b(?!-| +(?!(?:because|since|as|it|the|there|this|i)\b)[a-z])|いいえ|反対|ノー",
}
_BOTH_WORDS = re.compile(r" *(?:and|,|\|) *(?:yes|no)\b *(?:[^\w\s-]|$)", re.I)
# A choice may begin with a bracket or a point of its own.
_BEFORE_CHOICE_TEXT = [re.compile(each) for each in (r"[).:\]]? *[(「]?", r"[).:\]]? *", "")]
_LONGEST_ANSWER = 400


def read_answer(reply: str, question: Question) -> str | None:
    """The answer in canonical form ("yes", "a,c", "0.4"), or None when the reply gives none."""
    text = without_thinking(reply)
    fields = json_object(text, *ANSWER_KEYS)
    # JSON that is only quoted on the way to an answer line is not the answer.
    if fields is not None and not re.search(
        rf"^\W*(?:{_FIRM_MARKER})", text.rpartition("}")[2], re.I | re.M
    ):
        return read_value(next(fields[key] for key in ANSWER_KEYS if key in fields), question)
    text = _plain(text)
    in_prose = None
    for marker in _markers_last_first(text):
        lead_up = re.split(r"[.。!?\n]", text[max(0, marker.start() - 200) : marker.start()])[-1]
        if _NOT_ITS_OWN.search(lead_up) and not _is_final(lead_up, marker):
            continue
        answer = _leading_answer(text[marker.end() : marker.end() + _LONGEST_ANSWER], question)
        if marker["firm"]:
            # "Answer: cannot say" withdraws what came before, and prose that then differs is doubt.
            return answer if in_prose in (None, answer) else None
        in_prose = in_prose or answer
    return in_prose or _unmarked_answer(text, question)


def _markers_last_first(text: str) -> Iterator[re.Match[str]]:
    """The last line nearly always settles it, which spares a search of all the reasoning."""
    last_line = text.rfind("\n") + 1
    yield from reversed(list(_MARKER.finditer(text, last_line)))
    yield from reversed(list(_MARKER.finditer(text, 0, last_line)))


def _is_final(lead_up: str, marker: re.Match[str]) -> bool:
    """ "If so, final answer: b" is still the model's own."""
    return bool(marker["firm"] and re.search(r"(?:final |my |[,、] ?)$", lead_up, re.I))


def read_value(value: object, question: Question) -> str | None:
    """Read something that is an answer and nothing else, such as a JSON field."""
    if isinstance(value, bool):
        value = "yes" if value else "no"
    if isinstance(value, list):
        value = ",".join(map(str, value))
    if not isinstance(value, str | int | float):
        return None
    return _leading_answer(_plain(str(value))[:_LONGEST_ANSWER], question)


def _plain(text: str) -> str:
    return _DECORATION.sub("", plain(text)).strip()


def _unmarked_answer(text: str, question: Question) -> str | None:
    """Without a marker, only a line that is nothing but an answer counts."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        return None
    opens_with_word = re.compile(r"(?:yes|no|maybe|はい|いいえ)[,.、。!]", re.I)
    candidates = [line for line in (lines[0], lines[-1]) if _is_bare(line, question)]
    wavers = re.search(r"\b(?:but|however|although|yet)\b|しかし|ただし|ですが", text, re.I)
    if question.form != "number" and opens_with_word.match(lines[0]) and not wavers:
        candidates.append(lines[0])
    answers = {_leading_answer(line, question) for line in candidates}
    return answers.pop() if len(answers) == 1 else None


def _is_bare(line: str, question: Question) -> bool:
    if len(line) > _LONGEST_ANSWER:
        return False
    words = re.findall(r"[a-z]+|[^\W\da-z_]+", line.lower())
    fillers = {"and", "と", "です", "yes", "no", "maybe", "はい", "いいえ", *question.choices}
    if all(word in fillers for word in words):
        return True
    return any(
        _bare(line) in (_bare(choice), letter + _bare(choice))
        for letter, choice in question.choices.items()
    )


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, _plain(text).lower()))


def _leading_answer(text: str, question: Question) -> str | None:
    lead_in = _LEAD_IN.match(text)
    text = text[lead_in.end() if lead_in else 0 :]
    if question.form == "choice":
        return _choices(text, question)
    line = text.partition("\n")[0]
    if question.form == "number":
        return _number(line)
    word = _word(line)
    if question.form == "short":
        return word or _number(line)
    return None if word == "maybe" and question.form == "yes_no" else word


def _word(line: str) -> str | None:
    for answer, pattern in _WORDS.items():
        # ASCII word boundaries, so that "Yesです" is read too.
        if match := re.match(pattern, line, re.I | re.ASCII):
            rest = line[match.end() :]
            undecided = _ALTERNATIVE.match(rest) or _BOTH_WORDS.match(rest)
            return None if undecided or _DENIAL.match(rest) else answer
    return None


def _number(line: str) -> str | None:
    # The Japanese answer sheet has one box a digit, and some models space the digits likewise.
    if re.fullmatch(r"\d(?: \d)+", line.strip()):
        line = line.replace(" ", "")
    match = _NUMBER.match(line)
    if not match or _MORE_NUMBER.match(line, match.end()):
        return None
    number = Decimal(match[0].replace(",", ""))
    return f"{number.normalize():f}" if number else "0"


def _choices(text: str, question: Question) -> str | None:
    line = text.partition("\n")[0]
    if len(run := _bare(line)) > 1 and not _is_letter_list(line, question):
        spelt_out = [key for key, choice in question.choices.items() if _bare(choice) == run]
        if len(spelt_out) == 1:
            return spelt_out[0]
    if re.fullmatch(r"[a-z]{2,5}", run) and _is_letter_run(run, line, question):
        return ",".join(run)
    if _ARTICLE.match(line) and not _bare(line[1:]).startswith(_bare(question.choices["a"])):
        return None
    letters = list(_letters(text, question))
    if not letters or not all(letter in question.choices for letter in letters):
        return None
    return ",".join(sorted(set(letters)))


def _is_letter_list(line: str, question: Question) -> bool:
    return all(word in question.choices for word in re.findall(r"\w+", line.lower()))


def _is_letter_run(run: str, line: str, question: Question) -> bool:
    """ "ACE" is three choices only where three were asked for; otherwise it may be a word."""
    in_order = list(run) == sorted(set(run)) and set(run) <= question.choices.keys()
    return in_order and run in line.lower() and len(run) == (question.select or 2)


def _letters(text: str, question: Question) -> Iterator[str]:
    """Yield the letters listed at the start of `text`, and "?" if the list is hedged."""
    position = 0
    while match := _LETTER.match(text, position):
        letter = match[1].lower()
        yield letter
        position = _past_choice_text(text, match.end(), question.choices.get(letter, ""))
        if _ALTERNATIVE.match(text, position) or _DENIAL.match(text, position):
            yield "?"
        joiner = _JOINER.match(text, position)
        if not joiner:
            several = (question.select or 1) > 1
            joiner = (_NEXT_LINE if several else _NEXT_BULLET).match(text, position)
        if not joiner or not _continues_list(text, joiner, question):
            return
        position = joiner.end()


def _past_choice_text(text: str, position: int, choice: str) -> int:
    """Step over "b) Naloxone" or "b (Naloxone)" to whatever follows it."""
    if gloss := _GLOSS.match(text, position):
        return gloss.end()
    # No pattern is made of the choice: compiling one for each question would cost more than a call.
    words = _plain(choice).rstrip(".。")
    for lead in _BEFORE_CHOICE_TEXT:
        start = match.end() if (match := lead.match(text, position)) else position
        if words and text[start : (end := start + len(words))].lower() == words.lower():
            return end + text.startswith((")", "」"), end)
    return position


def _continues_list(text: str, joiner: re.Match[str], question: Question) -> bool:
    """In "b, a beta blocker" and "b. C is wrong" the second letter is prose, not a choice."""
    if not (match := _LETTER.match(text, joiner.end())):
        return False
    end = _past_choice_text(text, match.end(), question.choices.get(match[1].lower(), ""))
    prose = r" +(?!(?:and|because|since|as|are)\b|[a-z]\b)[a-z]|\. +[a-z]{2}| *[はも型群]"
    return end > match.end() or not re.compile(prose, re.I).match(text, end)
