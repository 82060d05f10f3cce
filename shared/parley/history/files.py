"""Turns an imported file, which is as untrusted as an upload, into an attachment. It blocks."""

from base64 import b64decode

from parley.core import limits
from parley.core.errors import InvalidRequest, TooLarge
from parley.core.events import Attachment
from parley.history.formats.arrival import ArrivingFile
from parley.history.source import Source


def attachment_from(source: Source, file: ArrivingFile, attachment_id: str) -> tuple[Attachment, dict[str, bytes]]:
    """With its bytes by variant. Raises a `ParleyError` for one that is missing or unusable."""
    data = _embedded(file.data) if file.data is not None else source.file(file.member or "")
    if data is None:
        raise InvalidRequest("The export does not hold it.")
    if len(data) > limits.UPLOAD_BYTES:
        raise TooLarge(f"It is larger than the limit of {limits.UPLOAD_BYTES // 2**20} MiB.")
    if file.name is None:
        return _image(file, attachment_id, data)
    is_text = file.is_text and len(data) <= limits.TEXT_FILE_BYTES
    data = data.decode(errors="replace").encode() if is_text else data
    mime_type, name = "text/plain" if is_text else "application/octet-stream", file.name[-limits.NAME_CHARACTERS :]
    return Attachment(id=attachment_id, mime_type=mime_type, byte_size=len(data), name=name), {"full": data}


def _embedded(text: str) -> bytes | None:
    """Nothing for an address, which Parley never fetches."""
    try:
        return None if text.startswith("/api/") else b64decode(text.rpartition(";base64,")[2], validate=True)
    except ValueError:
        return None


def _image(file: ArrivingFile, attachment_id: str, data: bytes) -> tuple[Attachment, dict[str, bytes]]:
    from parley.attachments.normalize import normalize  # An import of text never pays for Pillow.

    picture = normalize(data)
    # Encoding a JPEG again would blur it a little at every move.
    as_it_is = file.normalized and data[:4] == picture.full[:4] and len(data) <= limits.IMAGE_BYTES
    full = data if as_it_is else picture.full
    attachment = Attachment(
        id=attachment_id,
        mime_type=picture.mime_type,
        byte_size=len(full),
        width=picture.width,
        height=picture.height,
        generated=file.generated,
    )
    return attachment, {"full": full, "thumbnail": picture.thumbnail}
