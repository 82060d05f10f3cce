"""What an agent may do with each tool."""

from collections.abc import Mapping
from typing import Annotated, Literal, get_args

from pydantic import StringConstraints

Grant = Literal["allow", "ask", "deny"]
ToolName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
GrantPattern = Annotated[str, StringConstraints(pattern=r"^([A-Za-z0-9_-]{1,64}|[A-Za-z0-9_-]{0,64}\*)$")]
"""A tool's name, or a prefix and `*`."""


def strictest(*grants: Grant) -> Grant:
    return max(grants, key=get_args(Grant).index)


def grant_for(name: str, grants: Mapping[str, Grant]) -> Grant | None:
    """The exact name wins, and then the longest prefix."""
    patterns = (f"{name[:length]}*" for length in range(len(name), -1, -1))
    return grants.get(name) or next((grants[pattern] for pattern in patterns if pattern in grants), None)
