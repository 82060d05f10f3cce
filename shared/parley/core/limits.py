"""The limits that users can meet. docs/api.md lists them."""

BODY_BYTES = 4 * 2**20
"""Room for the longest message with every character escaped."""

MESSAGE_CHARACTERS = 200_000
INSTRUCTION_CHARACTERS = 50_000
NAME_CHARACTERS = 200
PAGE_ITEMS = 200
PROVIDERS_PER_USER = 50
MODELS_PER_PROVIDER = 1000

STEP_SECONDS = 840
"""A step ends by itself before Lambda's 15 minutes would end it."""
