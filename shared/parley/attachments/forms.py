"""A form with one file. It is read by hand, so that nothing is read before the caller is known."""

from typing import NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from parley.attachments.direct import refuse_if_too_large
from parley.core import limits
from parley.core.errors import InvalidRequest
from parley.core.schemas import Json

_OVERHEAD_BYTES = 64 * 1024


class FileForm(NamedTuple):
    name: str
    data: bytes
    fields: dict[str, str]


def form_with_file(*fields: str) -> Json:
    """The `openapi_extra` of a route that calls `read_form`."""
    properties = {name: {"type": "string"} for name in fields} | {"file": {"type": "string", "format": "binary"}}
    schema = {"type": "object", "properties": properties, "required": ["file"]}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


async def read_form(request: Request, max_bytes: int) -> FileForm:
    request.scope[limits.BODY_LIMIT] = max_bytes + _OVERHEAD_BYTES
    try:
        async with request.form(max_files=1, max_fields=10, max_part_size=limits.NAME_CHARACTERS) as form:
            if isinstance(file := form.get("file"), UploadFile):
                refuse_if_too_large(file.size or 0, max_bytes)
                fields = {name: value for name, value in form.items() if isinstance(value, str)}
                return FileForm(file.filename or "", await file.read(), fields)
    except HTTPException:
        pass
    raise InvalidRequest("file: send one file as multipart/form-data, with other fields of up to 200 characters.")
