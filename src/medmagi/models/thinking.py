"""Telling a model's thoughts from its answer. A thought is never a vote or a sentence."""

import json
import re
from functools import lru_cache

_TAG = r"(?:\w+:)?(?:think(?:ing)?|thought|reasoning)"
# How each family opens a thought, and what stands between the thought and the answer.
_MARKERS = [
    (re.compile(opening, re.S), re.compile(closing, re.S))
    for opening, closing in (
        # A tag: DeepSeek, Qwen, Seed, EXAONE, and gpt-oss on Bedrock
        (rf"(?i:<{_TAG}>)", rf"(?i:</{_TAG}>)"),
        # Magistral
        (r"\[THINK\]", r"\[/THINK\]"),
        # MedGemma and Gemma 4. A server that strips the tokens leaves only the channel's name.
        (r"<unused94>|<\|channel>|\A\s*thought\n", r"<unused95>|<channel\|>"),
        # gpt-oss, with its tokens and without them
        (
            r"<\|channel\|>\s*(?:analysis|commentary)",
            r"<\|channel\|>\s*final\s*(?:<\|constrain\|>\s*\w+\s*)?<\|message\|>",
        ),
        (
            r"\A\s*(?:assistant)?analysis(?=[A-Z{\n]|[^\0-\x7f])",
            r"assistantfinal|\A\s*(?:assistant\s*)?analysis.*?assistant *\n\s*final",
        ),
        # Kimi and Command
        (r"◁think▷|<\|START_THINKING\|>", r"◁/think▷|<\|END_THINKING\|>"),
        # OpenThinker, and s1 with its medical descendant m1
        (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
        (r"<\|im_start\|>think", r"<\|im_start\|>answer"),
        # HuatuoGPT-o1
        (r"\A(?!)", r"\A\s*## Thinking\n.*\n## Final Response"),
    )
]
_TURN_TOKEN = re.compile(
    r"<\|start\|>\s*assistant|<end_of_turn>|<turn\|>"
    r"|<\|(?:end|im_end|return|(?:START|END)_RESPONSE|(?:begin|end)_of_solution)\|>"
)
_ANSWER_LINE = re.compile(
    r"(?:\A|(?<=[.。\n]))[ *#]*(?:(?:final )?answer|vote|verdict|答え?|回答|解答|正解)[ *]*[:：]"
    r"[ *(]*[\w.]+(?:(?:[,、] ?| and )[a-z])*[)*.。]*\Z",
    re.I,
)
_LAST_OBJECT = re.compile(r"(?:\A|[.。]\s*\n)(?:```(?:json)?\s*)?(\{.*\})\s*(?:```)?\Z", re.S)
# Only the end of a thought is searched for a final answer.
_LONGEST_FINAL_ANSWER = 50_000


def without_thinking(text: str) -> str:
    return _split(text)[0]


def ends_mid_thought(text: str) -> bool:
    return _split(text)[1]


@lru_cache(maxsize=2)  # a reply is split three times on its way to being read
def _split(text: str) -> tuple[str, bool]:
    """Some servers omit a thought's opening marker, and a cut reply omits the closing one."""
    is_cut = False
    # The outermost first, since a thought may quote another family's marker.
    starts = {pair: found.start() for pair in _MARKERS if (found := pair[0].search(text))}
    for opening, closing in sorted(_MARKERS, key=lambda pair: starts.get(pair, len(text))):
        *closed, last = (opening.split(part, maxsplit=1) for part in closing.split(text))
        text = "".join([*(part[0] for part in closed if len(part) == 2), last[0]])
        is_cut = is_cut or len(last) == 2
    return _TURN_TOKEN.sub("", text).strip(), is_cut


def final_answer_in(reasoning: str) -> str:
    """The JSON object or the bare answer line that ends a reasoning field, and no more of it.

    Some servers leave the whole reply in that field. Anything less plain may be a draft.
    """
    text = without_thinking(reasoning)[-_LONGEST_FINAL_ANSWER:]
    if line := _ANSWER_LINE.search(text):
        return line[0].strip()
    if not (found := _LAST_OBJECT.search(text)):
        return ""
    try:
        json.loads(found[1], strict=False)
    except (ValueError, RecursionError):
        return ""
    return found[1]
