"""The jobs that can draw on evidence: ask, search and vote."""

from medmagi.job import Job
from medmagi.limits import checked_text
from medmagi.panel import MotionBrief, Rules, deliberate, seat_panel
from medmagi.panel.seating import MAGI
from medmagi.results import Decision


async def vote(job: Job, topic: str, yes: str, no: str, *, with_evidence: bool) -> Decision:
    topic = checked_text(topic, "topic")
    yes, no = (checked_text(text, "criterion", required=False) for text in (yes, no))

    async def work() -> Decision:
        members = seat_panel(job, MAGI)
        rules = Rules.of(job.settings, members, default_rounds=1)
        return await deliberate(job, MotionBrief(topic, yes, no), members, rules)

    return await job.run("vote", topic, work)
