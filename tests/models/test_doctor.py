"""For each way that a service fails, `doctor` names the cause and the setting to change."""

import asyncio
import re

import pytest

from medmagi.cli.doctor import diagnose
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from tests.support.roles import NOT_BEARING, judging, playing, reading
from tests.support.servers import HANG, Response, completion, in_turn, refusal
from tests.support.sources import write_library

BLOCKED = "<!DOCTYPE html><html><head><title>Blocked by policy</title><style>p{}</style></head>"
RETRY = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "43s"}]
ONLY_THOUGHTS = completion(None)
ONLY_THOUGHTS.body["choices"][0]["message"]["reasoning_content"] = "They want an OK."
FAULTS = {
    "Gemini's delay": ("google", refusal(429, "Quota", code=429, details=RETRY), "Wait 43 s"),
    "moderation": ("openai", refusal(403, 'Your input was flagged for "x"'), "content filter"),
    "a key's limit": ("openai", refusal(403, "Key limit exceeded"), "credit is spent"),
    "no key": ("openai", refusal(403, "Forbidden"), "key_env"),
    "a web filter": ("openai", Response(BLOCKED, 403), "HTTPS_PROXY.*403: Blocked by policy[)]"),
    "a sign-in page": ("openai", Response(BLOCKED), "sign-in page.*HTTPS_PROXY"),
    "a proxy's password": ("openai", Response(BLOCKED, 407), "password.*HTTPS_PROXY"),
    "Azure's firewall": ("azure", refusal(403, "Firewall rules"), "your network"),
    "Azure's deployment": ("azure", refusal(404, "Not found"), "AZURE_OPENAI_ENDPOINT"),
    "Azure's version": ("azure", refusal(400, "API version not supported"), "OPENAI_API_VERSION"),
    "Ollama's queue": ("ollama", refusal(503, "server busy"), "queue.*--concurrency"),
    "silence": ("openai", HANG, "--timeout"),
    "Ollama's memory": ("ollama", refusal(500, "requires more system memory"), "smaller model"),
    "Ollama's models": ("ollama", refusal(404, "not found"), "ollama pull m"),
    "an unserved model": ("hf", refusal(400, "No", code="model_not_supported"), "Ollama or vLLM"),
    "a high limit": ("openai", refusal(400, "max_tokens is too large"), "Lower max_output_tokens"),
    "only thoughts": ("openai", ONLY_THOUGHTS, "reasoning parser"),
}


@pytest.fixture(autouse=True)
def azure_key(home, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "TESTKEY-123")


@pytest.fixture
def doctor(serve_model, tmp_path):
    def finding(provider, script, **options):
        options |= {"library": write_library(tmp_path / "l.jsonl", "Aspirin."), "retries": 0}
        model = f"{provider}:m@{serve_model(script).url}"
        settings = load_settings(models=model, max_output_tokens=500, save=False, **options)
        _, _, first, *finding.steps = asyncio.run(diagnose(Job(settings)))
        return first

    return finding


@pytest.mark.parametrize(("provider", "reply", "named"), FAULTS.values(), ids=FAULTS)
def test_a_fault_and_its_setting_are_named(doctor, provider, reply, named):
    finding = doctor(provider, lambda _: reply, timeout=0.5 if reply is HANG else None)
    assert not finding.ok and re.search(named, finding.detail), finding.detail


def test_what_was_adapted_to_is_named(doctor):
    old_name = refusal(400, "Use 'max_completion_tokens' instead of 'max_tokens'.")
    script = in_turn(old_name, refusal(400, "Unsupported: temperature"), "OK")
    finding = doctor("openai", script, temperature=0.2)
    assert finding.ok and "refused temperature" in finding.detail
    assert "sent as max_completion_tokens" in finding.detail


RESULT = "Zelvatrin cut migraine days by 40%."
ABLE = {
    "read": reading(lambda t: {"bears": "direct", "quote": RESULT} if RESULT in t else NOT_BEARING),
    "check": lambda _: {
        "claim_1": {"verdict": "supported", "quote": RESULT},
        "claim_2": {"verdict": "unsupported"},
    },
}
WEAK = {
    "plan": {"standalone": "Is diabetes common?", "closed": True, "concepts": [["diabetes"]]},
    "read": reading(lambda _: {"bears": "direct", "quote": RESULT}),
    "check": judging("supported", RESULT),
}


@pytest.mark.parametrize("weak_at", [None, *WEAK])
def test_it_tells_whether_a_model_can_plan_read_and_check(doctor, weak_at):
    replies = ABLE | {step: WEAK[step] for step in WEAK if step == weak_at}
    assert doctor("ollama", playing(**replies)).detail.endswith("a context of 16,384 tokens.")
    passed = {finding.name.rpartition(", ")[2]: finding.ok for finding in doctor.steps}
    assert passed == {**{step: step != weak_at for step in WEAK}, "time": True}


def test_a_call_that_failed_is_not_blamed_on_the_models_judgement(doctor):
    doctor("openai", playing(**ABLE), max_calls=3)
    assert [finding.ok for finding in doctor.steps[:3]] == [True, True, False]
    assert "--max-calls" in doctor.steps[2].detail
