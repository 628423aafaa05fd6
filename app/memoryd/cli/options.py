"""The flags that commands share."""

from typing import Annotated

import typer

User = Annotated[str | None, typer.Option("--user", "-u", help="Whose memory.", show_default=False)]
Project = Annotated[str | None, typer.Option("--project", "-p", help="Which project.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print the REST reply as JSON.")]
