import numpy as np
import pytest

from cv_engine.plot.thinning import thin


@pytest.mark.parametrize("length", [3, 500, 501, 7141, 100_003])
def test_thinning_is_bounded_and_keeps_ends_peaks_and_troughs(length):
    curve = np.random.default_rng(length).standard_normal(length).cumsum()
    kept = thin(curve, 500)
    assert len(kept) <= 502
    assert {0, length - 1, curve.argmax(), curve.argmin()} <= set(kept)
    assert (np.diff(kept) > 0).all()
    assert kept[-1] == length - 1
