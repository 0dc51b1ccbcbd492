"""Many items put to a panel: one resumable runner, and the record files that it screens."""

from medmagi.batch.estimate import Estimate, estimate
from medmagi.batch.plan import digest, panel_plan
from medmagi.batch.runner import Batch, Progress

__all__ = ["Batch", "Estimate", "Progress", "digest", "estimate", "panel_plan"]
