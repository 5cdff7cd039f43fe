import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [({}, "3000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, "None")],
)
def test_importing_shortens_the_spin_unless_the_user_chose(chosen, expected):
    clean = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    script = "import os, phasecast; print(os.environ.get('GOMP_SPINCOUNT'))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=clean | chosen, text=True).strip()
        == expected
    )
