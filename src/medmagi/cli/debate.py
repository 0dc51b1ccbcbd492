from typing import Annotated

import typer

from medmagi import report
from medmagi.cli.options import MODELS, PANEL, RUN, Invocation, with_options
from medmagi.cli.running import run_and_show
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.panel.debate import debate
from medmagi.results import Decision
from medmagi.store import Store


@with_options(MODELS, PANEL, RUN)
def command(
    invocation: Invocation,
    question: Annotated[str, typer.Argument(help="With no choices: yes/no/maybe, or a number.")],
    choice: Annotated[list[str] | None, typer.Option(help="One choice. Repeatable.")] = None,
    select: Annotated[int | None, typer.Option(help="How many choices to pick.")] = None,
    first_round: Annotated[
        str | None, typer.Option(metavar="RUN", help="Take round 1 from this saved debate.")
    ] = None,
) -> None:
    """Have models answer alone, then debate until they agree or five rounds have passed."""
    settings = invocation.settings()
    choices = choice or []
    recorded = _first_round(settings, first_round, question, choices) if first_round else None
    run_and_show(
        invocation, "debate", lambda job: debate(job, question, choices, select, recorded), settings
    )


def _first_round(
    settings: Settings, run_id: str, question: str, choices: list[str]
) -> dict[str, str]:
    store = Store(settings.home)
    earlier = report.load_result(store, store.find(run_id))
    asked = [text.strip() for text in (question, *choices)]
    if not isinstance(earlier, Decision) or [earlier.question, *earlier.choices.values()] != asked:
        raise InputError(
            say(
                "Run {run_id} did not debate this question with these choices. See what it asked "
                "with: medmagi runs show {run_id}",
                run_id=run_id,
            )
        )
    return {ballot.seat: ballot.reply for ballot in earlier.rounds[0] if ballot.answer}
