"""What a command costs before it does anything."""

from benchmarks.measure import MEDMAGI, Row, python, run, side_by_side
from medmagi.samples import LIBRARY, QUESTIONS
from tests.support.servers import ModelServer


def rows(_data):
    ours, theirs = side_by_side([*MEDMAGI, "--help"], python("import typer, rich"), times=21)
    ratio = ours / theirs
    yield Row(
        "`medmagi --help`", "importing typer and rich", f"{ratio:.2f} ×", "≤ 1.5 ×", ratio <= 1.5
    )

    peak = run([*MEDMAGI, "ask", QUESTIONS[0], "--library", LIBRARY]).megabytes
    yield Row("`ask` on the sample library, no model", "", f"{peak:.0f} MB", "< 150 MB", peak < 150)

    server = ModelServer(lambda _: {"vote": "yes", "reason": "Sound."})
    vote = [*MEDMAGI, "vote", "Ship on Friday?", "-m", server.model()]
    run(vote)
    ours, sdk = side_by_side(vote, python("import openai"))
    assert len(server.requests) == 3
    server.close()
    yield Row("a cached `vote`, whole process", "importing `openai`", f"{ours / sdk:.2f} ×")
