"""Pictures, as devices save them."""

import base64
import io
import random

import pillow_heif
from PIL import Image

pillow_heif.register_heif_opener()


def saved(image, kind, **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def picture(kind="JPEG", size=(300, 200), mode="RGB", colour="red", **options):
    return saved(Image.new(mode, size, colour), kind, **options)


def noise(size, mode="RGB"):
    """It does not compress."""
    return Image.frombytes(mode, size, random.Random(1).randbytes(size[0] * size[1] * len(mode)))


def opened(data):
    """From bytes, or from a data URL."""
    return Image.open(io.BytesIO(base64.b64decode(data.partition(",")[2]) if isinstance(data, str) else data))
