"""The checks that need no model. They can object; only a verbatim sentence passes outright."""

from collections.abc import Mapping

from medmagi.answer.checking.quantities import missing_quantities
from medmagi.answer.checking.quotes import locate
from medmagi.language import say
from medmagi.results import Reference, Sentence


def check_by_rule(sentence: Sentence, references: Mapping[int, Reference]) -> Sentence:
    if sentence.support != "unchecked":
        return sentence
    cited = [references[number] for number in sentence.citations]
    if not cited:
        return _failed(sentence, say("It cites no source."))
    for reference in cited:
        if found := locate(sentence.text, reference.text):
            start, end = found
            passage = {"passage": reference.text[start:end], "start": start, "end": end}
            return sentence.model_copy(
                update={"support": "supported", "passage_in": reference.number, **passage}
            )
    source = "\n".join(f"{r.title}\n{r.year or ''}\n{r.text}" for r in cited)
    if missing := missing_quantities(sentence.text, source):
        return _failed(
            sentence, say("The cited text does not say {what}.", what=", ".join(missing))
        )
    return sentence


def _failed(sentence: Sentence, reason: str) -> Sentence:
    return sentence.model_copy(update={"support": "unsupported", "reason": reason})
