from tests.cli.conftest import _outside_any_project, command, write_file  # noqa: F401 - fixtures
