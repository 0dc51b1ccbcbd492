"""Tables of real trial reports, typeset by Chromium in six styles and read back, with no model.

python -m benchmarks.typeset_tables SHARED FOLDER [SET]

The JATS gives the truth for every cell. SET, from 0 to 6, chooses twelve papers. FOLDER keeps the
PDFs, so that they can be looked at and are typeset once.
"""

import html
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

from lxml import etree
from playwright.sync_api import sync_playwright

from benchmarks.tables import pages_of, squashed
from medmagi.text.gaps import LAID_OUT
from tests.servers.web.browsing import QUIET

PAGE = """
@page {size: A4; margin: 18mm} section {break-before: page} p {text-align: justify}
table {border-collapse: collapse; width: 100%} tr {break-inside: avoid} hr {margin: 0}
td, th {padding: 1.5pt 4pt; vertical-align: top; font-weight: inherit} sup, sub {line-height: 0}
figure {margin: 10pt 0; font-size: 8pt} figure p {margin: 3pt 0} body {font: 9.5pt Liberation Serif}
"""
TWO = "section {columns: 2; column-gap: 6mm} figure {column-span: all}"
NARROW = "figure.narrow {column-span: none; break-inside: avoid}"
SANS, BOLD = "figure {font: 7.5pt Liberation Sans}", "thead {font-weight: bold}"
BOOKTABS = "table {border-block: 1pt solid} thead {border-bottom: 0.5pt solid}"
RULED = "td, th {border: 0.5pt solid} hr {display: none}"
LINED = "tr {border-bottom: 0.5pt solid #888} td {vertical-align: middle}"
SHADED = "thead {background: #cde} tbody tr:nth-child(even) {background: #eee}"
LEFT = "td, th {text-align: left !important} thead :is(td, th) {vertical-align: bottom}"
STYLES = {
    "booktabs-1": [BOOKTABS],
    "booktabs-2": [BOOKTABS, TWO, NARROW, SANS, BOLD, LEFT],
    "ruled-1": [RULED, BOLD],
    "lined-2": [LINED, TWO, NARROW, SANS],
    "shaded-1": [SHADED, SANS, BOLD, LEFT],
    "shaded-2": [SHADED, TWO, NARROW, BOLD],
}
NOTE = re.compile(r"(?<=[*†‡§]) \((?=[^)]*[A-Za-z]{3}|[pP] ?[<=>]).*")


def words(element):
    return " ".join("".join(element.itertext()).split())


def bare(text):
    """Without a hyphen, which a line's end may swallow, or a note's letter that stands apart."""
    return re.sub(r"-(?=[a-z])", "", squashed(re.sub(r"(?<=\s)[a-h](?![\w.])", "", text)))


def printed(cell):
    raised = re.sub(r"<sup\b[^>]*>", "^", etree.tostring(cell, encoding=str, with_tail=False))
    return bare(html.unescape(re.sub("<[^>]*>", "", raised)))


def slots(rows):
    """Each row's cells by column. One that spans several is in each."""
    filled = defaultdict(dict)
    for n, row in enumerate(rows):
        for cell in row:
            start = min({*range(len(filled[n]) + 1)} - filled[n].keys())
            for down in range(int(cell.get("rowspan", 1))):
                filled[n + down] |= {start + k: cell for k in range(int(cell.get("colspan", 1)))}
    return [filled[n] for n in range(len(rows))]


def truths(table):
    """Each cell that has a figure, with its row's label and the forms of its whole heading."""
    rows = table.findall("thead/tr") + table.findall("tbody/tr")
    grid, height = slots(rows), len(table.findall("thead/tr"))
    # Some publishers put the header's last rows in the body, above the first label.
    end = next((n for n in range(height, len(grid)) if grid[n] and printed(grid[n][0])), height)
    for element, row in zip(rows[end:], grid[end:], strict=True):
        for cell in element:
            spanned = [n for n in row if row[n] is cell]
            if spanned[0] and re.search(r"\d", printed(cell)):
                over = (
                    dict.fromkeys(line[n] for line in grid[:last] if n in line)
                    for n in spanned
                    for last in range(height, end + 1)
                )
                yield printed(cell), printed(row[0]), {"".join(map(printed, o)) for o in over}


def section(number, wrap):
    """The table between paragraphs of its own paper, which begin with a word to find it by."""
    prose = (words(p) for p in wrap.xpath("//body//sec/p[not(.//table)]"))
    first, *rest = [html.escape(text[:900]) for text in prose if len(text) > 300][:4]
    table = etree.tostring(wrap.find(".//table"), method="html", encoding=str)
    table = re.sub(r"<(/?)(?:(b)old|(i)talic)\b", r"<\1\2\3", table)
    table = re.sub("<break[^>]*>", "<br>", re.sub(r' (?:frame|rules|border)="\w+"', "", table))
    caption = html.escape(" ".join(map(words, wrap.xpath("label|caption"))))
    notes = html.escape(" ".join(map(words, wrap.xpath("table-wrap-foot"))))
    width = "narrow" * (max(map(len, slots(wrap.findall(".//tr")))) < 5)
    figure = f"<figure class='{width}'><p><b>{caption}</b></p>{table}<p>{notes}</p></figure>"
    return f"<section><p>Sample{number}x {first}</p>{figure}<p>{'</p><p>'.join(rest)}</p></section>"


def typeset(wraps, paths):
    body = "".join(section(*each) for each in enumerate(wraps))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        for style, path in paths.items():
            page.set_content(f"<!doctype html><style>{PAGE}{''.join(STYLES[style])}</style>{body}")
            page.pdf(path=path, prefer_css_page_size=True, print_background=True)


def outcomes(table, text):
    """Each cell is "grid" (and right), "laid out", "wrong" (in a grid elsewhere) or "other"."""
    found = defaultdict(list)
    for block in text.split("\n\n"):
        lines = (line[1:-1].split("|") for line in block.split("\n") if line.startswith("|"))
        # Without the notes that were moved into cells.
        grid = [[bare(NOTE.sub("", cell)) for cell in line] for line in lines]
        for row in grid[2:]:
            for heading, cell in zip(grid[0], row, strict=True):
                found[cell].append((row[0], heading))
    laid_out = squashed("".join(line for line in text.split("\n") if line.startswith(LAID_OUT)))
    for value, label, headings in truths(table):
        if any(row.endswith(label) and column in headings for row, column in found[value]):
            yield "grid", ""
        elif all(figure in laid_out for figure in re.findall(r"\d+(?:\.\d+)?", value)):
            yield "laid out", ""
        else:
            yield "wrong" if found[value] else "other", f"{value} {label} {headings} {found[value]}"


def main(shared, folder, chosen="0"):
    sys.modules["rapidocr"] = None
    files = sorted(Path(shared, "data/evidence/papers").glob("*.nxml"))
    papers = (etree.parse(path).xpath("//table-wrap[count(.//thead)=1]") for path in files)
    wraps = [wrap for own in [*filter(None, papers)][int(chosen) :: 7][:12] for wrap in own]
    paths = {style: Path(folder, f"{chosen}-{style}.pdf") for style in STYLES}
    if not all(map(Path.exists, paths.values())):
        typeset(wraps, paths)
    total = Counter()
    for style, path in paths.items():
        parts = re.split(r"Sample(\d+)x", "\n\n".join(pages_of(path).values()))
        texts, own = dict(zip(map(int, parts[1::2]), parts[2::2], strict=True)), Counter()
        for number, wrap in enumerate(wraps):
            results = list(outcomes(wrap.find(".//table"), texts.get(number, "")))
            own.update(counts := Counter(result for result, _ in results))
            for result, why in {result: why for result, why in results if why}.items():
                print("  ", style, "table", number, counts[result], result, "such as", why[:200])
        print(style, dict(own))
        total += own
    print(len(wraps), "tables", dict(total))


if __name__ == "__main__":
    main(*sys.argv[1:])
