"""A scripted model that plays every part in `ask`, telling them apart by the reply asked for."""

import re

from tests.support.servers import NO_CONTROL

PLAN = {
    "standalone": "Does zelvatrin reduce migraine?",
    "closed": True,
    "concepts": [["zelvatrin"], ["migraine"]],
}
CERTAINTY = {"reasons": ["There is one small trial [1]."], "level": "low"}
NOT_BEARING = {"bears": "no"}


def role_of(request):
    fields = request.fields
    named = {"concepts": "plan", "source_1": "read", "level": "weigh", "vote": "vote"}
    named["sentences"] = "cite"
    if role := next((role for field, role in named.items() if field in fields), None):
        return role
    if fields:
        return "check" if any(field.startswith("claim_") for field in fields) else "other"
    return "rewrite" if "<claim>" in request.prompt else "write"


def sources_in(request):
    """The text of each source that the request shows, but for the control, by its number there."""
    found = re.findall(
        rf"(?s)<source>\n\[(\d+)\]{NO_CONTROL}[^\n]*\n(.*?)\n</source>", request.prompt
    )
    return {int(number): text for number, text in found}


def reading(notes):
    """A reader, from a function of one source's text."""
    return lambda request: {f"source_{n}": notes(text) for n, text in sources_in(request).items()}


def judging(verdict, quote="", reason="So it says.", **more):
    entry = {"quote": quote, "reason": reason, "verdict": verdict, **more}
    return lambda request: dict.fromkeys(request.fields, entry)


def playing(**replies):
    """Each keyword is a role, with its reply or a function of the request."""
    usual = {
        "plan": PLAN,
        "read": reading(lambda _: {"bears": "direct"}),
        "weigh": CERTAINTY,
        "vote": {"vote": "maybe", "reason": "It is unclear."},
        "check": judging("supported"),
        "write": "NO_EVIDENCE",
        "cite": "I cannot.",
        "rewrite": "I cannot mend it.",
    }

    def script(request):
        reply = (usual | replies)[role_of(request)]
        return reply(request) if callable(reply) else reply

    return script


def asked(server, role):
    return [request for request in server.requests if role_of(request) == role]
