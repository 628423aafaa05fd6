import re

import pytest

from benchmarks.fuzz import fuzz
from tests.api.spec import ALL_OPERATIONS

pytestmark = pytest.mark.slow


def test_generated_requests_get_no_500_and_no_reply_outside_the_schema():
    run = fuzz("--phases=examples,fuzzing", "--max-examples=5", "--no-shrink", seed=7)
    assert run.returncode == 0, run.stdout
    assert re.search(rf"Tested: {len(ALL_OPERATIONS)}\b", run.stdout), run.stdout
