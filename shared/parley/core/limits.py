"""The limits that users can meet. docs/api.md lists them."""

BODY_BYTES = 4 * 2**20
"""Room for the longest message with every character escaped."""

MESSAGE_CHARACTERS = 200_000
INSTRUCTION_CHARACTERS = 50_000
NAME_CHARACTERS = 200
PAGE_ITEMS = 200
PROVIDERS_PER_USER = 50
MODELS_PER_PROVIDER = 1000
MCP_SERVERS_PER_USER = 25
TOOLS_PER_SERVER = 2000
GRANTS_PER_AGENT = 2000
TOOL_RESULT_CHARACTERS = 24_000
TOOL_SECONDS = 120
APPROVAL_SECONDS = 24 * 3600

STEP_SECONDS = 840
"""A step ends by itself before Lambda's 15 minutes would end it."""
