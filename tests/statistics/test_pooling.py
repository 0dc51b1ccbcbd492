import random
from math import log

import pytest
from scipy import optimize, stats

from medmagi.statistics.effects import EffectSize, EventCounts, GroupMeans, effect_size
from medmagi.statistics.pooling import inverse_variance, mantel_haenszel
from medmagi.statistics.significance import chi_squared_p

# Model-written studies: one has a zero cell, one no events, and one nothing but events.
TABLES = [(12, 118, 25, 121), (41, 305, 52, 198), (0, 24, 4, 25), (30, 152, 19, 149)]
TABLES += [(0, 30, 0, 60), (8, 8, 9, 9)]
MEANS = [(5.2, 3.1, 40, 7.9, 3.0, 41), (1, 4, 4, 2, 5, 5), (4, 3, 400, 4.2, 3.5, 410)]
# From metafor 4.8.0: estimate, se, tau2, i2 and q.
METAFOR = {
    ("RR", "IV"): (-0.154502, 0.08553097, 0, 78.90379, 18.96075),
    ("RR", "MH"): (-0.3678442, 0.1230461, 0, 78.6893, 14.07744),
    ("RR", "DL"): (-0.2750853, 0.2456239, 0.1962219, 78.90379, 18.96075),
    ("RR", "REML"): (-0.2835469, 0.26472, 0.2366186, 81.8518, 18.96075),
    ("OR", "IV"): (-0.4770873, 0.1674467, 0, 79.20988, 14.42993),
    ("OR", "MH"): (-0.4816512, 0.162592, 0, 79.21095, 14.43067),
    ("OR", "DL"): (-0.5154719, 0.4373994, 0.5179943, 79.20988, 14.42993),
    ("OR", "REML"): (-0.5169847, 0.4408095, 0.5281417, 79.52755, 14.42993),
    ("RD", "IV"): (-0.03282218, 0.01674175, 0, 74.96226, 19.96986),
    ("RD", "MH"): (-0.06298922, 0.02129981, 0, 80.14397, 15.10876),
    ("RD", "DL"): (-0.0483891, 0.03787681, 0.005793835, 74.96226, 19.96986),
    ("RD", "REML"): (-0.0484299, 0.03804821, 0.005866075, 75.19411, 19.96986),
    ("MD", "IV"): (-0.4585112, 0.2162795, 0, 83.65537, 12.23644),
    ("MD", "DL"): (-1.319394, 1.10531, 2.493074, 83.65537, 12.23644),
    ("MD", "REML"): (-1.311003, 1.039535, 2.154257, 81.55879, 12.23644),
    ("SMD", "IV"): (-0.1300944, 0.06695623, 0, 82.25305, 11.26954),
    ("SMD", "DL"): (-0.3933895, 0.3372834, 0.2445914, 82.25305, 11.26954),
    ("SMD", "REML"): (-0.3909768, 0.3111223, 0.2004093, 79.15608, 11.26954),
}


def fit_of(studies, measure, method):
    if method == "MH":
        return mantel_haenszel(studies, measure)
    return inverse_variance([e for s in studies if (e := effect_size(s, measure))], method)


def random_tables(rng):
    sizes = [(rng.randint(5, 400), rng.randint(5, 400)) for _ in range(rng.randint(2, 12))]
    return [EventCounts(rng.randint(0, n1), n1, rng.randint(1, n2 - 1), n2) for n1, n2 in sizes]


@pytest.mark.parametrize(("measure", "method"), METAFOR)
def test_every_measure_and_method_agrees_with_metafor(measure, method):
    kind, rows = (GroupMeans, MEANS) if "MD" in measure else (EventCounts, TABLES)
    fit = fit_of([kind(*row) for row in rows], measure, method)
    found = fit.estimate, fit.se, fit.tau2 or 0, fit.i2, fit.q
    assert found == pytest.approx(METAFOR[measure, method], rel=1e-5)


@pytest.mark.parametrize("method", ["IV", "MH", "DL", "REML"])
@pytest.mark.parametrize("measure", ["RR", "OR", "RD"])
def test_swapping_the_arms_mirrors_the_effect_and_order_does_not_matter(measure, method):
    rng = random.Random(1)
    for _ in range(20):
        tables = random_tables(rng)
        swapped = [EventCounts(c, n2, a, n1) for a, n1, c, n2 in reversed(tables)]
        fit, mirrored = fit_of(tables, measure, method), fit_of(swapped, measure, method)
        assert (-mirrored.estimate, mirrored.se, mirrored.q, mirrored.i2) == pytest.approx(
            (fit.estimate, fit.se, fit.q, fit.i2), abs=1e-6
        )
        assert sum(fit.weights) == pytest.approx(100)
        assert 0 <= fit.i2 < 100


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_reml_finds_the_peak_of_the_likelihood_in_any_unit(unit):
    rng = random.Random(2)
    for _ in range(10):
        pairs = [(rng.gauss(0, 1), rng.uniform(0.1, 1)) for _ in range(rng.randint(5, 20))]

        def deviance(tau2, pairs=pairs):
            weighted = [(y, 1 / (v + tau2)) for y, v in pairs]
            total = sum(w for _, w in weighted)
            mean = sum(y * w for y, w in weighted) / total
            return sum(w * (y - mean) ** 2 - log(w) for y, w in weighted) + log(total)

        peak = optimize.minimize_scalar(deviance, bounds=(0, 20), method="bounded").x
        fit = inverse_variance([EffectSize(y * unit, v * unit**2) for y, v in pairs], "REML")
        assert fit.tau2 / unit**2 == pytest.approx(peak, abs=0.01)


@pytest.mark.parametrize("method", ["IV", "DL", "REML"])
def test_one_study_or_several_that_agree_have_no_heterogeneity(method):
    for k in (1, 4):
        fit = inverse_variance([EffectSize(0.3, 0.04)] * k, method)
        assert (fit.estimate, fit.se, fit.tau2 or 0, fit.i2) == pytest.approx(
            (0.3, 0.2 / k**0.5, 0, 0)
        )


def test_mantel_haenszel_has_no_ratio_when_one_arm_never_has_an_event():
    tables = [EventCounts(0, 50, 3, 50), EventCounts(0, 20, 1, 20)]
    assert mantel_haenszel(tables, "RR") is mantel_haenszel(tables, "OR") is None
    assert mantel_haenszel(tables, "RD").estimate == pytest.approx(-4 / 70)


def test_chi_squared_agrees_with_scipy():
    rng = random.Random(3)
    for df in [*range(1, 30), 999, 5000]:
        value = df * rng.uniform(0, 2)
        assert chi_squared_p(value, df) == pytest.approx(stats.chi2.sf(value, df), abs=1e-9)
