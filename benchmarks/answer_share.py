"""What share of the words that `ask` prints are the answer: python -m benchmarks.answer_share.

The question, the three made-up trials and the scripted models are those of the README's picture.
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import medmagi
from medmagi.report import Line, outline
from medmagi.report.lines import sections, without_folds
from medmagi.report.text import to_text
from tests.servers.web import conference
from tests.support.servers import ModelServer


def words(lines: list[Line]) -> int:
    return sum(any(map(str.isalnum, word)) for word in to_text(lines).split())


def main() -> None:
    with TemporaryDirectory() as folder, closing(ModelServer(conference.script)) as server:
        library = conference.write_trials(Path(folder, "trials.jsonl"))
        models = server.models("a", "b", "c")
        answer = medmagi.ask(conference.QUESTION, library=library, models=models, home=folder)
    everything = outline("ask", answer)
    paragraph = words([line for line in everything if line.kind == "paragraph"])
    tables = (each for each in sections(everything) if each[0].name == "outcomes")
    outcomes = words([line for each in tables for line in each if line.kind != "quiet"])
    for name, lines in (("default", without_folds(everything)), ("--details", everything)):
        total = words(lines)
        both = (paragraph + outcomes) / total
        print(f"{name}: {total} words; paragraph {paragraph / total:.0%}; with outcomes {both:.0%}")


if __name__ == "__main__":
    main()
