"""US drug labels in openFDA's JSON, where a section's headings, text and tables are one string."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import filterfalse
from typing import Any

from medmagi.files.documents.labels import spl
from medmagi.files.documents.labels.spl import Block, Label
from medmagi.text.gaps import gap
from medmagi.text.sentences import split_sentences

TABLE_LOST = gap("table whose cells came run together")
SIGN_LOST = gap("comparison sign")
_KINDS = {
    "boxed_warning": spl.BOXED,
    "indications_and_usage": spl.USES,
    "dosage_and_administration": spl.DOSAGE,
    "contraindications": spl.CONTRAINDICATIONS,
    "do_not_use": spl.CONTRAINDICATIONS,
}
# A section comes before those that repeat a part of it.
_OTHERS = (
    *("active_ingredient", "dosage_forms_and_strengths", "warnings_and_cautions", "warnings"),
    *("precautions", "ask_doctor", "ask_doctor_or_pharmacist", "stop_use", "drug_interactions"),
    *("use_in_specific_populations", "pregnancy", "pregnancy_or_breast_feeding", "nursing_mothers"),
    *("pediatric_use", "geriatric_use", "adverse_reactions", "overdosage"),
    *("drug_abuse_and_dependence", "clinical_pharmacology", "clinical_studies", "how_supplied"),
)
_ON_ANIMALS = "carcinogenesis_and_mutagenesis_and_impairment_of_fertility"
# Packaging, a list of what was changed, and tables, which go with their sections.
_UNREAD = re.compile(r"spl_product_data.*|package_label.*|recent_major_changes|.*_table")
_OWN_TITLE = re.compile(
    r"(?:\d+\.? )?(?:INDICATIONS|DOSAGE|CONTRAINDICATIONS|WARNINGS|PRECAUTIONS|DRUG|USE|ADVERSE)"
    r"(?: (?:AND|&|USAGE|ADMINISTRATION|PRECAUTIONS|INTERACTIONS|IN SPECIFIC POPULATIONS|REACTIONS"
    r"|FORMS|STRENGTHS))*:? |(?:Directions|Uses|Warnings) "
)
# Each line of the Highlights ends in "( 2.1 )". The full text then begins "2.1 Recommended Dosage".
_HIGHLIGHTS = re.compile(
    r"(?:(?! \d\d?\.1 [A-Z]).)*?\( ?\d[\d., ]*\)\.? (?=\d{1,2}\.1 [A-Z][A-Za-z]{2})"
)
_SUBSECTION = re.compile(r"(?<=[.)\]]) (?=\d{1,2}\.\d{1,2} [A-Z][A-Za-z]{2})")
_SMALL = "the|an?|in|for|of|with|and|or|to|on|from|if|not?|do|when|it"
_SMALL_WORDS = re.compile(_SMALL, re.I)
# A list's last item has no full stop, and runs into the next heading.
_AFTER_A_LIST = re.compile(
    rf"(?<=[^.] )(?:\d\.\d\d? )?[A-Z][a-z]+ (?:(?:[A-Z][\w-]*|{_SMALL}) )*(?:The|In|For) [a-z]"
)
_JOINT = r"(?:(?<=[a-z\d])[A-Z][a-z]{3}|(?<=[a-z]{4})\d\d)"
_RUN_TOGETHER = re.compile(rf"{_JOINT}(?:.{{0,60}}?{_JOINT}){{3,}}.*?(?= [A-Z]|$)")
# A name such as OxyContin has a joint too, but only a table runs its figures into words.
_RUN_IN = re.compile(r"\d[A-Z][a-z]{3}|[a-z]{4}\d\d")
_ANCHOR = 24


def read_label(fields: dict[str, Any]) -> Label:
    about = fields.get("openfda") or {}

    def first(name: str) -> str:
        return str(next(iter(about.get(name) or ()), ""))

    def start_of(*names: str) -> str:
        return " ".join(text[:300] for name in names for text in fields.get(name, [])[:1])

    generic = first("generic_name")
    named = re.split(r",? and |, |/", generic, flags=re.I)
    return Label(
        set_id=str(fields["set_id"]),
        brand=first("brand_name"),
        generic=generic,
        ingredients=tuple(filter(None, map(str, about.get("substance_name") or named))),
        blocks=cache(partial(_blocks, fields)),
        routes=tuple(map(str, about.get("route") or ())),
        release=spl.release_in(start_of("indications_and_usage", "dosage_forms_and_strengths")),
        maker=first("manufacturer_name"),
        application=first("application_number"),
        is_repackaged=first("is_original_packager") != "True",
        sold_for=start_of("indications_and_usage") if "OTC" in first("product_type") else "",
        date=spl.day_of(str(fields.get("effective_time"))),
        version=spl.version_of(fields.get("version")),
    )


def _blocks(fields: dict[str, Any]) -> list[Block]:
    blocks: list[Block] = []
    seen = ""
    # Older labels file this among the precautions, and its doses are for rats.
    on_animals = " ".join(" ".join(fields.get(_ON_ANIMALS) or ()).split())
    named = dict.fromkeys(_OTHERS, spl.OTHER)
    rest = [name for name, texts in fields.items() if isinstance(texts, list)]
    rest.sort(key=lambda name: -sum(map(len, fields[name])))
    for name in dict.fromkeys([*_KINDS, *named, *filterfalse(_UNREAD.fullmatch, rest)]):
        kind = _KINDS.get(name) or named.get(name, spl.ASIDE)
        unwanted = on_animals * (kind != spl.ASIDE)
        texts = [" ".join(text.split()).replace(unwanted, "") for text in fields.get(name) or ()]
        if (whole := "\n".join(text for text in texts if text not in seen)) or name in _KINDS:
            seen += whole
            title = name.replace("warnings_and_c", "warnings_and_prec").removeprefix("spl_")
            title = title.replace("_", " ").capitalize()
            blocks += _section(kind, title, whole, fields.get(f"{name}_table") or [])
    return blocks


def _section(kind: str, title: str, text: str, tables: list[str]) -> Iterator[Block]:
    """Without the Highlights, which shorten each dose's conditions."""
    start = lead.end() if (lead := _HIGHLIGHTS.match(text) or _OWN_TITLE.match(text)) else 0
    parts, apart = [text[start:]], []
    for xml in tables:
        with suppress(SyntaxError):
            flat, rows = spl.read_table(xml)
            if found := _place_of(flat, parts[-1]):
                parts[-1:] = [parts[-1][: found[0]], rows, parts[-1][found[1] :]]
            elif not _place_of(flat, text[:start]):
                apart.append(rows)
    under: tuple[str, ...] = ()
    for place, part in enumerate(parts):
        if place % 2:
            yield Block(kind, (title, *under), part)
            continue
        for heading, paragraph in _paragraphs(_mended(part), has_headings=kind != spl.BOXED):
            under = (heading,) if heading else under
            if paragraph:
                yield Block(kind, (title, *under), paragraph)
    yield from (Block(kind, (title,), rows) for rows in apart)


def _place_of(flat: str, text: str) -> tuple[int, int] | None:
    """Where a table's words stand in the prose, however they were spaced."""
    places = [place for place, character in enumerate(text) if character.isalnum()]
    letters, wanted = "".join(text[place] for place in places), "".join(filter(str.isalnum, flat))
    if (start := letters.find(wanted)) >= 0:
        end = start + len(wanted)
    else:
        start = letters.find(wanted[:_ANCHOR])
        end = letters.rfind(wanted[-_ANCHOR:], start, start + 3 * len(wanted) // 2) + _ANCHOR
    if not wanted or start < 0 or end < start + min(_ANCHOR, len(wanted)):
        return None
    after = re.compile(r"[^\w\s]*").match(text, places[end - 1] + 1)
    return places[start], after.end() if after else len(text)


def _mended(text: str) -> str:
    """Exponents come apart from their numbers, and older records lost cell borders and ≤ and ≥."""
    text = re.sub(r"(?<=[/ ]m) 2\b(?!\.\d) ?(?=/?)", "² ", text).replace("² /", "²/")
    text = re.sub(r"(?<=[x×] 10) (?=\d\b)|(?<=[x×]10) (?=\d\b)", "^", text)
    while table := next((t for t in _RUN_TOGETHER.finditer(text) if _RUN_IN.search(t[0])), None):
        stops = re.finditer(r"\.(?!\d)", text[: table.start()])
        start = max((stop.end() for stop in stops), default=0)
        text = f"{text[:start]}\n{TABLE_LOST}\n{text[table.end() :]}"
    return re.sub(r"(?:(?<=[a-z]{6})|(?<=/min))(?=\d[\d.]* [A-Za-z])", f" {SIGN_LOST} ", text)


def _paragraphs(text: str, *, has_headings: bool) -> Iterator[tuple[str, str]]:
    """Each with the heading that it opens, or ""."""
    first, *items = text.split("•")
    items = [_AFTER_A_LIST.sub(r"\n\g<0>", item.strip(), count=1) for item in items]
    for piece in _SUBSECTION.sub("\n", " •".join([first, *items])).split("\n"):
        starts = [0, *(span.start for span in split_sentences(piece)[1:])] if has_headings else []
        heading, begun = "", 0
        for start in starts:
            opening = piece[start : start + 400].partition("•")[0].strip()
            if found := _run_in_heading(opening):
                yield heading, _listed(piece[begun:start])
                heading, begun = found[0], piece.index(opening, start) + found[1]
        yield heading, _listed(piece[begun:])


def _listed(text: str) -> str:
    return re.sub(r"\s*•\s*", "\n- ", text.rstrip("• ")).strip()


def _run_in_heading(text: str) -> tuple[str, int] | None:
    """The heading in "Heart Failure The starting dose is", and where its sentence begins.

    Unless a word such as "The" shows where that is, the sentence keeps all its words.
    """
    number = re.match(r"(?:\d{1,2}\.\d{1,2} (?=[A-Z]))?", text)
    skipped = number.end() if number else 0
    words: list[str] = []
    for word in text[skipped:].split(" "):
        if (word.islower() and word[0].isalpha() and not _SMALL_WORDS.fullmatch(word)) or (
            words and words[-1].endswith(".")
        ):
            break
        words.append(word)
    else:
        # Nothing but a heading, as above a table.
        if words and words[0].istitle() and not text.endswith("."):
            return text[skipped:].rstrip(" :"), len(text)
    if (lead := " ".join(words).partition(":"))[1] and words[0].istitle():
        return lead[0].strip(), skipped
    for place in range(len(words) - 1, 0, -1):
        word, before = words[place], words[place - 1]
        if not word[:1].isupper() or _SMALL_WORDS.fullmatch(before) or before.endswith(","):
            continue
        heading = " ".join(words[:place])
        if _SMALL_WORDS.fullmatch(words[0]) or not words[0][:1].isupper():
            return None
        if _SMALL_WORDS.fullmatch(word) and word.istitle():
            return heading.rstrip(":"), skipped + len(heading) + 1
        is_likely = skipped or (word.istitle() and not before.isupper() and word != "Table")
        return (heading.rstrip(":"), skipped) if is_likely or place > 1 else None
    return None
