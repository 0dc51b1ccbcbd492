"""The resumable runner that puts many items to a panel, for exams and screenings."""

from medmagi.batch.estimate import Estimate, estimate
from medmagi.batch.plan import digest, panel_plan
from medmagi.batch.runner import Batch, Pass, Progress

__all__ = ["Batch", "Estimate", "Pass", "Progress", "digest", "estimate", "panel_plan"]
