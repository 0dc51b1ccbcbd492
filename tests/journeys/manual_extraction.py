"""What the manual's scripted models read in examples/reports. Every reply is model-written."""

from tests.support.extraction import asked_in

ABE = "We randomised 244 adults with episodic migraine at nine clinics in Japan."
RECURRENCE = "| Recurrence, n (%) | 12 (10.2) | 25 (20.7) |"
DAYS = "| Migraine days a month, mean (SE) | 3.1 (0.2) | 4.5 (0.3) |"
BRANDT = "The trial was run by general practitioners in Germany."
ANALYSED = "We analysed 305 adults on zelvatrin and 298 on placebo."
EARLY = "By 12 weeks, migraine had recurred in 13.4% with zelvatrin and 17.4% with placebo."
LATE = "By one year, it had recurred in 88 and 104 patients."
MEDIANS = "The median number of migraine days a month was 3 (IQR 1 to 6) with zelvatrin"


def _outcome(summary, quote, time, **pairs):
    is_abe = quote.startswith("|")
    pairs["analysed"] = (118, 121) if is_abe else (305, 298)
    quotes = {"quote": quote, "analysed_quote": "" if is_abe else ANALYSED}
    one, other = (quotes | {name: pair[n] for name, pair in pairs.items()} for n in (0, 1))
    notes = {"summary": summary, "time": time, "value_type": "final"}
    return notes | {"intervention": one, "comparator": other}


def reply(request):
    if ABE in request.prompt:
        notes = {
            "Recurrence": _outcome("events", RECURRENCE, "12 weeks", events=(12, 25)),
            "Migraine days": _outcome("mean", DAYS, "12 weeks", mean=(3.1, 4.5), se=(0.2, 0.3)),
            "Country": {"quote": ABE, "value": "Japan"},
        }
    else:
        early = _outcome("events", EARLY, "12 weeks", percent=(13.4, 17.4))
        late = _outcome("events", LATE, "one year", events=(88, 104))
        notes = {
            "Recurrence": early if "qwen3" in request.model else late,
            "Migraine days": _outcome("median", MEDIANS, ""),
            "Country": {"quote": BRANDT, "value": "Germany"},
        }
    asked = enumerate(asked_in(request), 1)
    return {"items": [{"item": n, "reported": "yes", **notes[each]} for n, each in asked]}
