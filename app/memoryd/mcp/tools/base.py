"""What a tool is."""

from abc import abstractmethod
from typing import ClassVar, Literal

from memoryd.mcp.arguments import Arguments
from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import Json

Effect = Literal["reads", "writes", "destroys"]


class Tool(Arguments):
    """One call of a tool. The fields are its arguments, and the docstrings are what the model reads."""

    name: ClassVar[str]
    effect: ClassVar[Effect]

    user: str | None = None

    @abstractmethod
    def run(self, caller: Caller) -> Json:
        """Blocks until `Memory` has answered."""
