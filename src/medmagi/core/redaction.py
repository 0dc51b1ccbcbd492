"""Keeps keys out of errors, logs and stored runs."""

import logging
from urllib.parse import quote_plus

# Shorter values are placeholders such as "x" or "none"; masking them would mangle ordinary text.
_SHORTEST_KEY = 8
_keys: set[str] = set()


def remember_key(key: str) -> None:
    if len(key) >= _SHORTEST_KEY:
        _keys.update((key, quote_plus(key)))


def redact(text: str) -> str:
    for key in sorted(_keys, key=len, reverse=True):
        text = text.replace(key, "[redacted]")
    return text


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


log = logging.getLogger("medmagi")
log.addFilter(_redact_record)
# The HTTP client logs whole URLs, and NCBI takes its key in the URL.
logging.getLogger("httpx2").addFilter(_redact_record)
