"""A conversation in ChatGPT's data export. OpenAI publishes no schema, so all but its skeleton is optional."""

from parley.core.schemas import Schema
from parley.history.formats.arrival import Arrival, ArrivingFile, ArrivingMessage, Moment, branch
from parley.history.formats.chatgpt_markers import References, in_markdown

_SHOWN = ("text", "multimodal_text")
"""The others are reasoning, code for tools, what tools found, and custom instructions."""


class _Author(Schema):
    role: str


class _Part(Schema):
    content_type: str | None = None
    text: str | None = None
    asset_pointer: str | None = None


class _Content(Schema):
    content_type: str = "text"
    parts: list[str | _Part | None] | None = None


class _Metadata(References):
    is_visually_hidden_from_conversation: bool | None = None


class _Message(Schema):
    author: _Author
    content: _Content
    create_time: Moment = None
    recipient: str | None = None
    metadata: _Metadata | None = None


class _Node(Schema):
    message: _Message | None = None
    parent: str | None = None


class _Conversation(Schema):
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: Moment = None
    is_archived: bool | None = None
    current_node: str | None = None
    mapping: dict[str, _Node]


def read(document: bytes) -> Arrival:
    chat = _Conversation.model_validate_json(document)
    line = branch(chat.mapping, chat.current_node, lambda node: node.parent)
    messages = [shown for node in line if node.message and (shown := _shown(node.message))]
    return Arrival(
        messages, chat.title, chat.conversation_id or chat.id, chat.create_time, archived=bool(chat.is_archived)
    )


def _shown(message: _Message) -> ArrivingMessage | None:
    role, metadata = message.author.role, message.metadata or _Metadata()
    for_a_tool = message.recipient not in (None, "all")
    if for_a_tool or metadata.is_visually_hidden_from_conversation or message.content.content_type not in _SHOWN:
        return None
    parts = [_Part(text=part) if isinstance(part, str) else part for part in message.content.parts or () if part]
    text = "\n\n".join(part.text for part in parts if part.text)
    images = [
        ArrivingFile(member=part.asset_pointer.rpartition("/")[2], generated=role != "user")
        for part in parts
        if part.content_type == "image_asset_pointer" and part.asset_pointer
    ]
    match role:
        case "user":
            return ArrivingMessage("user", text, message.create_time, images)
        case "assistant":
            return ArrivingMessage("assistant", in_markdown(text, metadata), message.create_time, images)
        case "tool":  # The images that ChatGPT draws are a tool's messages.
            return ArrivingMessage("assistant", "", message.create_time, images)
    return None
