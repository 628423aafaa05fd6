"""The `memoryd` command."""


def main() -> None:
    from memoryd.cli.app import run

    run()
