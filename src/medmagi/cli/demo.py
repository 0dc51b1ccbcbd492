import shlex
import shutil
import sys
from pathlib import Path

from medmagi.answer import jobs
from medmagi.cli import running
from medmagi.cli.options import RUN, Invocation, with_options
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.job import Job
from medmagi.samples import LIBRARY, QUESTIONS


@with_options(RUN)
def command(invocation: Invocation) -> None:
    """Search the sample library for a question. It contacts no service and needs no model."""
    question = QUESTIONS[0]
    shown = shlex.join([_program(), "ask", question, "--library", str(LIBRARY)])
    aside = sys.stderr if invocation.json else sys.stdout
    print(f"$ {shown}\n", file=aside, flush=True)
    # Only these settings are taken over, so that no configured model or source is called.
    own = invocation.settings()
    settings = Settings(
        home=own.home, save=own.save, language=own.language, library=[LIBRARY], embedder="none"
    )
    job = Job(settings)
    answer = running.run(invocation, job, lambda job: jobs.ask(job, question))
    running.show(invocation, "ask", answer)
    advice = say("For a written, checked answer, run Ollama with qwen3 pulled, and then:")
    print(f"\n{advice}\n{shown} -m ollama:qwen3", file=aside)
    running.leave(job, failed=answer.failed)


def _program() -> str:
    """After `make demo` the command is in .venv, which is not on the path."""
    installed = shutil.which("medmagi", path=Path(sys.executable).parent)
    return installed if installed and not shutil.which("medmagi") else "medmagi"
