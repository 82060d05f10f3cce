"""What can go wrong with an MCP server. The messages are Parley's own, since a server's may quote a header."""

from parley.core.errors import ParleyError


class McpFailure(ParleyError):
    """An MCP server, or its authorization server, cannot be used."""

    status, code = 422, "mcp_server_failed"


class NotAuthorized(McpFailure):
    def __init__(self, challenge: str = "") -> None:
        super().__init__("The MCP server wants authorization. Authorize it, or check its headers.")
        self.challenge = challenge
        """The server's `WWW-Authenticate` header."""


class CallRefused(McpFailure):
    """The server turned the call down before running it."""


class CallLost(McpFailure):
    """The call was sent, and no result came back."""
