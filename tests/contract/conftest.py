from tests.cli.conftest import _outside_any_project, command  # noqa: F401 - fixtures
