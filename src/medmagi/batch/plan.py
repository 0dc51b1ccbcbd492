"""Decides whether a run can be resumed, by its plan: all that its results depend on."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.textfile import read_bytes
from medmagi.models import Caller
from medmagi.panel import Member, Rules
from medmagi.store import Store
from medmagi.store.items import runs_named

Plan = Mapping[str, object]
"""Each key names a part in the user's words, such as "criteria". Values must go into JSON."""

_PLAN_VERSION = 1
# Prices, keys, deadlines and caps change no answer, so a user may mend them and go on.
_SHAPES_A_REPLY = {"temperature", "max_output_tokens", "context_tokens"}
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(values: Iterable[object]) -> str:
    """A short stand-in for any number of values, such as every record of a file."""
    total = hashlib.sha256()
    for value in values:
        total.update(_as_json(value).encode() + b"\n")
    return total.hexdigest()[:32]


def panel_plan(caller: Caller, members: Sequence[Member], rules: Rules) -> dict[str, object]:
    """The parts of a plan that every batch put to a panel has."""
    folder = caller.settings.prompts
    own_prompts = sorted(folder.rglob("*.txt")) if folder else []
    models = [
        caller.models.model(m.model_in(n)) for m in members for n in range(1, rules.rounds + 1)
    ]
    return {
        "seats": [asdict(member) for member in members],
        "rules": [rules.rounds, rules.fallback, rules.cascade, rules.rotate, rules.seed],
        "model options": {m.name: m.options.model_dump(include=_SHAPES_A_REPLY) for m in models},
        "language": caller.settings.language,
        "prompts": [(path.name, read_bytes(path)) for path in own_prompts],
    }


def sealed(plan: Plan) -> str:
    """The plan as it is stored: enough to name the part that changed, and none of its text."""
    parts = {part: digest([value]) for part, value in plan.items()}
    return json.dumps({"version": _PLAN_VERSION, "parts": parts}, sort_keys=True)


def run_to_resume(store: Store, name: str, plan: str, is_over: Callable[[str], bool]) -> str | None:
    """The earlier run with this name and plan. Refuses while another plan holds the name."""
    runs = runs_named(store, name)
    if same := [run_id for run_id, earlier, _ in runs if earlier == plan]:
        return same[0]
    for run_id, earlier, _ in [run for run in runs if run[2]][:1]:
        if not is_over(run_id):
            raise InputError(
                say(
                    "Run {run_id} holds results from before a change of {changes}, and the two "
                    "cannot be mixed. Undo the change to resume it, or add --restart to begin a "
                    "new run.",
                    run_id=run_id,
                    changes=_changes(earlier, plan),
                )
            )
    return None


def _changes(earlier: str, now: str) -> str:
    before, after = json.loads(earlier)["parts"], json.loads(now)["parts"]
    changed = [part for part in {**before, **after} if before.get(part) != after.get(part)]
    return say(" and ").join(changed) or say("medmagi's version")
