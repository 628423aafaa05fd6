from contextlib import nullcontext
from itertools import count

import pytest

from memoryd.config import load_settings
from tests import databases


@pytest.fixture
def new_store(tmp_path):
    folders = (tmp_path / f"store-{number}" for number in count())
    return lambda: nullcontext(load_settings(state_dir=(folder := next(folders)), **databases.settings_for(folder)))
