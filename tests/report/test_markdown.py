from html import unescape

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from medmagi.report.lines import Line, one_line
from medmagi.report.markdown import to_markdown

RENDERER = MarkdownIt("commonmark").enable(["strikethrough", "table"])
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "[go](javascript:void(0))",
    "![x](http://127.0.0.1:9/x.png)",
    "2~4 mg, then 6~8 mg if eGFR <60 and age >65",
    "~~",
    "1. ",
    "100) ",
    "&amp;",
    "\n# ",
]


@given(st.lists(st.sampled_from(HOSTILE) | st.text("ab *_`-=+|\\", max_size=4), min_size=1))
def test_any_text_renders_as_itself(pieces):
    text = "".join(pieces)
    html = RENDERER.render(to_markdown([Line("text", text)])).strip()
    inner = html.removeprefix("<p>").removesuffix("</p>")
    assert "<" not in inner
    assert unescape(inner) == one_line(text)


def test_a_link_cannot_break_out_of_its_brackets():
    line = Line("item", "Title", url="https://a.example/x>) ![y](http://127.0.0.1:9/y.png")
    html = RENDERER.render(to_markdown([line]))
    assert html.count("<a ") == 1 and "<img" not in html
