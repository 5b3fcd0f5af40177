"""Every method and design gives the results that are on record."""

import pytest

from tests.released.cases import CASES
from tests.released.record_results import recorded, results_of
from tests.support import nearly


@pytest.mark.parametrize("case", CASES)
def test_the_results_are_those_on_record(case):
    # The SVM works in float32, whose last digits differ between processors.
    assert results_of(case) == nearly(recorded()[case], rel=1e-4, abs=1e-5)
