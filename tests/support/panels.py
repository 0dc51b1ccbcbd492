"""A scripted panel, and the made-up library that it votes on."""

import threading

from tests.support.roles import playing, role_of

QUESTION = "Does zelvatrin reduce stroke?"
FINDING = "We found no evidence that zelvatrin reduces stroke."
HOPE = "Zelvatrin may reduce stroke in smokers."
NO = {"vote": "no", "reason": "The trial was null.", "citation": 1, "quote": FINDING}
YES = {"vote": "yes", "reason": "Smokers gain.", "citation": 1, "quote": HOPE}


def panel_script(votes, draft):
    """Each model casts its vote when asked for one, and otherwise replies with `draft`."""

    def script(request):
        if role_of(request) in ("skim", "read"):
            return playing()(request)
        reply = votes[request.model] if "vote" in request.fields else draft
        return reply(request) if callable(reply) else reply

    return script


class Held:
    """A reply that waits until it is released."""

    def __init__(self, reply):
        self._reply, self._released = reply, threading.Event()
        self.release = self._released.set

    def __call__(self, request):
        self._released.wait(120)
        return self._reply
