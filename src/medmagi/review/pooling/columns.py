"""The columns of a table of studies, under the names that people and other programs give them."""

from itertools import chain, product

STUDY = ["study", "study id", "study name", "studlab", "trial name", "author", "authors"]
STUDY += ["first author", "trial", "paper", "name", "研究", "研究名", "試験", "試験名", "著者"]
YEAR = ["year", "publication year", "年", "発表年"]
OUTCOME = ["outcome", "outcome name", "endpoint", "アウトカム", "評価項目"]
TIME_POINT = ["time point", "時点"]
UNIT = ["unit", "units", "scale", "単位", "measure"]
VALUE_TYPE = ["value type"]
CONFIRMED = ["confirmed", "確認済み", "確認"]
ROW_ID, AS_WRITTEN = "row_id", "as_written"
"""These two are in a table that `extract` wrote."""

_ARMS = {
    "intervention": "intervention experimental treatment treated exp int trt e t i 1 介入群 介入",
    "comparator": "comparator control comparison placebo ctrl ctl con c 2 対照群 対照 比較群",
}
_QUANTITIES = {
    "events": "events event cases イベント数 イベント 発生数",
    "group_size": "group_size total n size sample_size participants patients 人数 症例数 総数",
    "mean": "mean m 平均 平均値",
    "standard_deviation": "standard_deviation sd std stdev 標準偏差",
}
_IN_METAFOR = {
    "events": ("ai", "ci"),
    "group_size": ("n1i", "n2i"),
    "mean": ("m1i", "m2i"),
    "standard_deviation": ("sd1i", "sd2i"),
}


def _spellings(arm: str, quantity: str, in_metafor: str) -> list[str]:
    pairs = product(_ARMS[arm].split(), _QUANTITIES[quantity].split())
    forms = ((f"{a} {q}", f"{q} {a}", f"{a} group {q}", f"{q} {a} group") for a, q in pairs)
    return [*chain.from_iterable(forms), in_metafor]


NUMBERS = {
    f"{arm}_{quantity}": _spellings(arm, quantity, _IN_METAFOR[quantity][place])
    for place, arm in enumerate(_ARMS)
    for quantity in _QUANTITIES
}
"""The spellings of each column of numbers, by its own name."""
SPELLINGS = NUMBERS | {each[0]: each for each in (STUDY, OUTCOME, CONFIRMED)}
WANTED = [*chain.from_iterable(SPELLINGS.values())]

# In the order of EventCounts and of GroupMeans.
FOR_EVENTS = [f"{arm}_{quantity}" for arm in _ARMS for quantity in ("events", "group_size")]
FOR_MEANS = [f"{arm}_{q}" for arm in _ARMS for q in ("mean", "standard_deviation", "group_size")]
