from dataclasses import asdict

from medmagi.api.diagnosis import diagnose
from medmagi.cli import running
from medmagi.cli.options import BASIC, EVIDENCE, MODELS, RUN, Invocation, with_options
from medmagi.core.language import say
from medmagi.job import Job
from medmagi.report.lines import one_line

_OPTIONS = {
    **{name: MODELS[name] for name in ("models", "timeout")},
    **{name: EVIDENCE[name] for name in ("sources", "library")},
    **{name: RUN[name] for name in ("encoding", "language")},
}


@with_options(_OPTIONS, BASIC)
def command(invocation: Invocation) -> None:
    """Try each source and model, and say whether a model can plan, read and check."""
    settings = invocation.settings(save=False, retries=0)
    job = Job(settings)
    findings = running.run(invocation, job, diagnose)
    if invocation.json:
        running.print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            print(one_line(f"{'✓' if finding.ok else '✗'} {finding.name}: {finding.detail}"))
        if not settings.models and not settings.seats:
            print(say("– No model is set, so `ask` only finds passages. To find one: medmagi init"))
    running.leave(job, failed=not all(finding.ok for finding in findings))
