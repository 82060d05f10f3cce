"""The limits that users can meet. docs/api.md lists them."""

BODY_BYTES = 4 * 2**20
"""Room for the longest message with every character escaped."""
GATEWAY_BODY_BYTES = 50 * 2**20
"""A compatible request carries its whole history, images and all."""
BODY_LIMIT = "parley.body_limit"
"""The key in a request's scope by which a route that reads its own body raises that limit."""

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

UPLOAD_BYTES = 25 * 2**20
IMAGE_PIXELS = 64 * 2**20
"""Just above the 9,248 by 6,936 of a phone's "64 megapixels"."""
IMAGE_SIDE = 4096
IMAGE_BYTES = 5 * 2**20
THUMBNAIL_SIDE = 512
IMAGES_PER_TURN = 4
REPLAYED_IMAGES = 12
REPLAYED_IMAGE_BYTES = 40 * 2**20
TEXT_FILE_BYTES = 512 * 2**10
REPLAYED_TEXT_BYTES = IMAGES_PER_TURN * TEXT_FILE_BYTES
IMAGE_REFERENCES = 3
IMAGE_PROMPT_CHARACTERS = 10_000
IMAGE_SECONDS = 300
RECORDING_BYTES = 2**20

IMPORT_BYTES = 4 * 2**30
IMPORT_JSON_BYTES = 512 * 2**20
"""Of one JSON file, through which each step of an import must parse its way back to its place."""
IMPORT_CHAT_BYTES = 64 * 2**20

SCHEDULES_PER_USER = 100
SCHEDULE_CHARACTERS = 4000
CHILDREN_PER_RUN = 8
ACTIVE_CHILDREN_PER_USER = 16

STEP_SECONDS = 840
"""A step ends by itself before Lambda's 15 minutes would end it."""
