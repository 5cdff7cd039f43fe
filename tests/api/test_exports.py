import pytest

import phasecast


@pytest.mark.parametrize("name", phasecast.__all__)
def test_every_public_name_resolves(name):
    assert getattr(phasecast, name) is not None
    assert name in dir(phasecast)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(phasecast, "predcit")
