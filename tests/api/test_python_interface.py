import asyncio

import medmagi
from medmagi.samples import LIBRARY, QUESTIONS


def test_the_plain_forms_work_inside_a_running_loop(serve_model):
    model = serve_model(lambda _: {"vote": "yes"}).model()

    async def notebook_cell():
        answers = [medmagi.vote(topic, models=model).answer for topic in ("One?", "Two?")]
        return [*answers, (await medmagi.vote_async("Three?", models=model)).answer]

    assert asyncio.run(notebook_cell()) == ["yes"] * 3


def test_the_library_prints_nothing(capfd):
    assert medmagi.ask(QUESTIONS[0], library=str(LIBRARY)).sections[0].status == "ok"
    assert capfd.readouterr() == ("", "")


def test_every_public_name_resolves():
    assert all(getattr(medmagi, name).__name__ == name for name in medmagi.__all__)
