from fractions import Fraction

import numpy as np
import pytest

from phasecast.io.timing import recover_timing


@pytest.mark.parametrize("stated", [Fraction(30000, 1001), Fraction(2997, 100), Fraction(30), Fraction(1000)])
def test_an_hour_of_rounded_times_is_even_whatever_rate_is_stated(stated):
    seconds = np.round(np.arange(107_892) * 1001 / 30000 + 0.0334, 3)
    times, rate = recover_timing(seconds, tick=0.001, rates=[stated])
    assert rate == Fraction(30000, 1001)
    np.testing.assert_allclose(np.diff(times), 1001 / 30000, atol=1e-9)


def test_jitter_beyond_rounding_is_kept():
    seconds = np.array([0, 0.036, 0.08, 0.125, 0.165, 0.205])
    times, rate = recover_timing(seconds, tick=0.001, rates=[Fraction(25)])
    np.testing.assert_array_equal(times, seconds)
    assert rate == 25
