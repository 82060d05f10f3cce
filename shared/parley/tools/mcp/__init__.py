"""Tools on MCP servers. The SDK is slow to import, so `sdk` loads it on first use."""
