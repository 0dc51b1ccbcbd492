"""How far a share measured on a sample can be trusted."""


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of hits/total, from 0 to 1. No trials rule nothing out."""
    if not total:
        return 0.0, 1.0
    from scipy.stats import binomtest

    interval = binomtest(hits, total).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)
