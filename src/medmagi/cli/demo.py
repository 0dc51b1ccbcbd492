import shlex
import sys

from medmagi.answer import jobs
from medmagi.cli.options import RUN, Invocation, with_options
from medmagi.cli.running import run_and_show
from medmagi.core.settings import Settings
from medmagi.samples import LIBRARY, QUESTIONS


@with_options(RUN)
def command(invocation: Invocation) -> None:
    """Answer a question from the sample library. It contacts no service and needs no model."""
    question = QUESTIONS[0]
    shown = shlex.join(["medmagi", "ask", question, "--library", str(LIBRARY)])
    print(f"$ {shown}\n", file=sys.stderr if invocation.json else sys.stdout, flush=True)
    # Only these settings are taken over, so that no configured model or source is called.
    own = invocation.settings()
    settings = Settings(home=own.home, save=own.save, language=own.language, library=[LIBRARY])
    run_and_show(invocation, "ask", lambda job: jobs.ask(job, question), settings)
