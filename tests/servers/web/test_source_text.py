"""A document's text, laid out and marked."""

from hypothesis import given
from hypothesis import strategies as st

from medmagi.servers.web.source_text import blocks, highlighted

SPANS = st.lists(st.tuples(st.integers(-3, 45), st.integers(-3, 45)), max_size=3)


def pieces_of(text, spans):
    for block in blocks(text, spans):
        yield from block.pieces
        yield from (piece for row in block.rows for cell in row.cells for piece in cell)


@given(st.text(max_size=40), SPANS)
def test_highlighting_marks_the_spans_and_keeps_every_character(text, spans):
    pieces = highlighted(text, spans)
    assert "".join(piece for piece, _ in pieces) == text
    marks = [marked for piece, marked in pieces for _ in piece]
    assert marks == [any(start <= n < end for start, end in spans) for n in range(len(text))]


@given(st.lists(st.sampled_from([*"5|| \\\n\n", "# ", "| --- |", "| 5 |"])).map("".join), SPANS)
def test_laying_out_loses_no_figure_and_moves_no_mark(text, spans):
    def figures(pieces):
        return [marked for piece, marked in pieces for letter in piece if letter == "5"]

    assert figures(pieces_of(text, spans)) == figures(highlighted(text, spans))


def test_a_row_of_another_width_does_not_stand_under_a_tables_names():
    text = "## Dose\n\n| Who | Dose |\n| --- | --- |\n| Adults | 5 mg |\n\n| a | b | c |\nSo."
    laid_out = list(blocks(text, []))
    assert [block.kind for block in laid_out] == ["heading", "table", "table", "prose"]
    assert [row.is_of_names for row in laid_out[1].rows] == [True, False]


def test_wrapped_prose_is_joined_and_a_list_keeps_its_lines():
    line = "frequent migraine affected fewer of those who took it than of those who did not, in"
    doses = "adults 5 mg\nchildren 2 mg"
    [(text, _)] = pieces_of(f"{line}\n{line}\nall.\n{doses}\n{line}\nInfants 1 mg", [])
    assert text == f"{line} {line} all.\n{doses}\n{line}\nInfants 1 mg"
