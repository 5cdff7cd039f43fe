import pytest
import torch


@pytest.fixture(params=[torch.float32, torch.float64], ids=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture(
    params=[
        "cpu",
        pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    ]
)
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def noise():
    """Return a function from a shape to seeded uniform noise."""

    def make(*shape, dtype=torch.float64, seed=0):
        return torch.rand(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))

    return make
