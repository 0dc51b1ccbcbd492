"""Strips Markdown and reference lists from a pasted chatbot answer."""

import re

from medmagi.text.citations import REFERENCE_LIST, without_links
from medmagi.text.sentences import Span

# Not a Markdown parser: the text may as well be plain, where 2*3*4 and "> 5 mg" are no markup.
_DRESSINGS = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (r"\r\n", "\n"),
        (r"(?<!\d)\*\*|\*\*(?!\d)", ""),
        (r"(?<![A-Za-z\d*_])(\*|__?|`)(?=\S)([^\n*_`]{1,300})(?<=\S)\1(?![A-Za-z\d])", r"\2"),
        (r"(?<=[.,;。、])[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻–]{0,20}(?![A-Za-z])", ""),
        (r" ?【[\d:]{1,12}†[^】\n]{0,200}】", ""),
    )
]
# A list under its heading, or a footnote that gives a year or an address. Another may hold a claim.
_REFERENCES = re.compile(
    rf"{REFERENCE_LIST.pattern}"
    r"(?:\s{0,9}\n *(?:\[\d{1,3}\]|\d{1,3}[.)] |[-*•] |http).*){1,200}"
    r"|^\[\^\w{1,20}\]:.*?(?:\b(?:19|20)\d\d\b|https?://).*$",
    re.I | re.M,
)
_TOPIC = re.compile(
    r"(?:[\W_]|\b(?:summary|overview|background|introduction|answer|short|key|main|points?|bottom"
    r"|line|takeaways?|conclusions?|results?|findings|methods?|evidence|details|notes?|dos(?:e|es"
    r"|age|ing)|administration|side|adverse|effects|events|safety|efficacy|treatment|diagnosis"
    r"|symptoms|causes|prognosis|monitoring|mechanism|action|interactions|limitations|and|of)\b"
    r"|まとめ|概要|要約|要点|背景|回答|結論|結果|方法|根拠|用法|用量|副作用|安全性|有効性|治療|診断"
    r"|症状|原因|予後|と)+",
    re.I,
)


def undressed(text: str) -> str:
    text = without_links(text)
    for pattern, replacement in _DRESSINGS:
        text = pattern.sub(replacement, text)
    return text


def without_references(text: str) -> str:
    return _REFERENCES.sub("", text)


def names_a_topic(span: Span) -> bool:
    """The heading "Side effects" claims nothing, but "Cures migraine" and "Children" do."""
    return span.is_heading and _TOPIC.fullmatch(span.text) is not None
