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
    named |= {"read": "skim", "outcomes": "write", "sentences": "cite"}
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


def lines_in(request):
    """What a skim lists, by number."""
    return {int(n): line for n, line in re.findall(r"(?m)^\[(\d+)] (.*)", request.prompt)}


def judging(verdict, quote="", reason="So it says.", **more):
    entry = {"quote": quote, "reason": reason, "verdict": verdict, **more}
    return lambda request: dict.fromkeys(request.fields, entry)


def playing(**replies):
    """Each keyword is a role, with its reply or a function of the request.

    In an answer one call weighs and writes: `weigh` and the text of `write` make its reply.
    """
    usual = {
        "plan": PLAN,
        "skim": lambda request: {"read": list(lines_in(request))},
        "read": reading(lambda _: {"bears": "direct"}),
        "weigh": CERTAINTY,
        "vote": {"vote": "maybe", "reason": "It is unclear."},
        "check": judging("supported"),
        "write": "NO_EVIDENCE",
        "cite": "I cannot.",
        "rewrite": "I cannot mend it.",
    }

    def said(role, request):
        reply = (usual | replies)[role]
        return reply(request) if callable(reply) else reply

    def script(request):
        reply = said(role_of(request), request)
        if "outcomes" not in request.fields or not isinstance(reply, str):
            return reply
        weighed = said("weigh", request)
        if isinstance(weighed, dict):
            weighed = [{"reasons": weighed["reasons"], "certainty": weighed["level"]}]
        return {"outcomes": weighed, "answer": reply}

    return script


def asked(server, role):
    return [request for request in server.requests if role_of(request) == role]
