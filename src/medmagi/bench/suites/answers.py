"""A file of one model's answers: a row for each question, with its id and the answer."""

from collections.abc import Iterator
from pathlib import Path

from medmagi.bench.suites.base import Recorded
from medmagi.bench.suites.columns import ID
from medmagi.core.language import say
from medmagi.files.tables.opening import cell_text, open_table

_ANSWER = ("answer", "prediction", "回答", "解答")


def read_answers(path: Path, encoding: str | None) -> Iterator[Recorded]:
    with open_table(path, [*ID, *_ANSWER], encoding) as table:
        ids, answers = table.require("id", *ID), table.require("answer", *_ANSWER)
        # IgakuQA's predictions are whole replies.
        replies, reasoning = table.find("raw", "reply", "prediction"), table.find("reasoning")
        cut = table.find("raw_truncated")
        for row in table.rows:
            answer = row.value(answers)
            yield Recorded(
                where=say("{path}, line {line}", path=path, line=row.line),
                id=row.text(ids),
                answer=",".join(map(cell_text, answer if isinstance(answer, list) else [answer])),
                reply=row.text(replies),
                reasoning=row.text(reasoning),
                reply_is_cut=row.text(cut).lower() == "true",
            )
