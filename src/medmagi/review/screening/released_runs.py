"""Lets a screening that the first release began be resumed.

Its plan named the records left after duplicates, and duplicates are now found by other rules.
"""

from medmagi.batch.plan import Plan, digest, sealed
from medmagi.store import Store
from medmagi.store.items import Items, runs_named


def released_run(
    store: Store, name: str, plan: Plan, fingerprint: str, planned: set[int]
) -> str | None:
    """The id of such a run with the same input, criteria and seats."""
    runs = runs_named(store, name)
    if any(stored == sealed(plan) for _, stored, _ in runs):
        return None
    for run_id, stored, _ in runs:
        voted = {int(index) for index, _ in Items(store, run_id).all()}
        for records in (voted, planned, voted | planned):
            earlier = {**plan, "input": [fingerprint, digest(sorted(records))]}
            if sealed(earlier) == stored:
                return run_id
    return None
