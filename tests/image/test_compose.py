from pathlib import Path

import pytest
import yaml

from memoryd.config import Settings

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_bytes())["services"]
PATHS = {"state_dir", "api_key_file", "project_roots", "default_project_root"}
OF_CALLERS = {"url", "user", "project", "capture", "capture_except", "background_server", "background_idle_seconds"}


@pytest.mark.parametrize(
    ("service", "fixed"), [("memoryd", {"allowed_hosts"}), ("replica", {"allowed_hosts", "database_url"})]
)
def test_compose_passes_on_each_setting_of_a_server_and_gives_it_no_value_of_its_own(service, fixed):
    variables = SERVICES[service]["environment"]
    passed = {name.removeprefix("MEMORY_").lower() for name, value in variables.items() if value is None}
    assert passed == Settings.model_fields.keys() - PATHS - OF_CALLERS - fixed
