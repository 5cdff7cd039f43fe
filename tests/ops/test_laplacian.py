import numpy as np
import pytest

from phasecast.ops import collapse, laplacian_pyramid


@pytest.mark.parametrize("size", [(1, 1), (33, 70)])
def test_bands_add_up_to_their_picture(kind, size):
    picture = np.random.default_rng(0).random((2, 1, *size), np.float32)
    gains = kind(np.ones((2, 5, 1, 1), np.float32))
    np.testing.assert_allclose(collapse(laplacian_pyramid(kind(picture), 5), gains), picture, atol=1e-5)
