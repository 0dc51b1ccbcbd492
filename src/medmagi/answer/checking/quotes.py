"""Finding a quotation in a source. Only whole sentences count: a part can reverse the meaning."""

from functools import lru_cache

from medmagi.sentences import Span, comparable, split_sentences


def locate(quotation: str, text: str) -> tuple[int, int] | None:
    """Where the quotation lies in `text`, as one or more whole sentences in a row."""
    wanted = [comparable(span.text) for span in split_sentences(quotation)]
    spans, forms = _sentences(text)
    for first in range(len(spans)) if wanted else ():
        last = first + len(wanted) - 1
        if forms[first : last + 1] == wanted and all(s.is_whole for s in spans[first : last + 1]):
            return spans[first].start, spans[last].end
    return None


@lru_cache(maxsize=256)
def _sentences(text: str) -> tuple[list[Span], list[str]]:
    spans = [span for span in split_sentences(text) if not span.is_heading]
    return spans, [comparable(span.text) for span in spans]
