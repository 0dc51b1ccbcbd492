"""The choices that a follow-up takes over from the run that it follows."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from medmagi.core.language import say
from medmagi.core.limits import checked_text
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.files.settings.config import give_way
from medmagi.results import Answer
from medmagi.store import Request, Store
from medmagi.store.request import request_behind


def following(
    settings: Settings, named: Mapping[str, Any], follows: str | Answer | None
) -> tuple[Settings, Answer | None]:
    """The settings of a follow-up, and the answer that it follows.

    The earlier run's choices replace the configured ones. Those `named` for this call win.
    """
    if follows is None:
        return settings, None
    earlier, request = _recalled(settings, follows)
    named = {name: value for name, value in named.items() if value is not None}
    asked = request.as_settings()
    kept = {name: value for name, value in request.choices().items() if name not in named}
    give_way(kept, named)
    if "library" in named:
        kept.pop("sources", None)
    elif "sources" not in named and not request.inputs.get("with_evidence", True):
        raise InputError(
            say("The earlier answer does not say where it searched. Name a library or a source.")
        )
    # Settings that hold something back are never loosened by an earlier run.
    if "save" in kept:
        kept["save"] = asked.save and settings.save
    kept["blocked_domains"] = sorted({*asked.blocked_domains, *settings.blocked_domains})
    return settings.replaced(**kept), earlier


def _recalled(settings: Settings, follows: str | Answer) -> tuple[Answer, Request]:
    with closing(Store(settings.home)) as store:
        if isinstance(follows, Answer):
            answer, request = follows, request_behind(follows)
        else:
            run = store.find(checked_text(follows, say("run to follow")))
            if run.kind != "ask" or not (saved := store.result_json(run.id)):
                raise InputError(
                    say("Run {id} is not a finished ask. Follow up an answer.", id=run.id)
                )
            answer, request = Answer.model_validate_json(saved), None
        if not request and answer.run_id:
            request = store.request(answer.run_id)
    if not request:  # an answer that was read from JSON
        request = Request.inferred_from(answer.model_dump())
        request.settings["save"] = answer.run_id is not None
    return answer, request.with_libraries(settings.library)
