"""Turns an untrusted picture into an upright sRGB JPEG or PNG with no metadata. It blocks, so call it in a thread."""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from parley.core import limits
from parley.core.errors import TooLarge, UnusableImage

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
warnings.filterwarnings("ignore", module=r"PIL\.")  # They describe a user's file, and are not ours to mend.

_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF")
_SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
_JPEG_QUALITY = 85
_SHRINK = 0.8
_HALVING_SIDE = 3500
"""A JPEG decodes at half size for a quarter of the work. That is taken when it leaves at least this."""
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_MANY_PIXELS = f"This image has more than {limits.IMAGE_PIXELS // 2**20} megapixels, which is the limit."


@dataclass(frozen=True)
class Normalized:
    full: bytes
    thumbnail: bytes
    mime_type: str
    width: int
    height: int


def normalize(data: bytes) -> Normalized:
    image, sharp = _decode(data)
    with ThreadPoolExecutor(1) as meanwhile:  # Scaling lets go of the GIL, so the thumbnail adds no time.
        small = meanwhile.submit(_fitted, image, limits.THUMBNAIL_SIDE)
        full, kind, size = _within_the_limit(image, sharp)
    return Normalized(full, _encode(small.result(), kind), f"image/{kind.lower()}", *size)


def _within_the_limit(image: Image.Image, sharp: bool) -> tuple[bytes, str, tuple[int, int]]:
    transparent = image.mode == "RGBA"
    kind = "PNG" if sharp or transparent else "JPEG"
    while len(full := _encode(image, kind)) > limits.IMAGE_BYTES:
        if kind == "PNG" and not transparent:
            kind = "JPEG"
        else:
            image = _fitted(image, int(max(image.size) * min(_SHRINK, (limits.IMAGE_BYTES / len(full)) ** 0.5)))
    return full, kind, image.size


def _decode(data: bytes) -> tuple[Image.Image, bool]:
    """The picture, and whether it is of the kind whose sharp edges a JPEG would blur."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        sharp, profile = image.format == "PNG", _foreign_profile(image)
        _refuse_from_header(image)
        image.draft(None, _scaled(image, _HALVING_SIDE))
        image.load()
        turn = _turn_of(image)
        image = _fitted(_in_8_bits(image), limits.IMAGE_SIDE)
        image = _in_srgb(image, profile)
    except Image.DecompressionBombError:
        raise TooLarge(_TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise UnusableImage("This is not a JPEG, PNG, HEIC or WebP image, or its start is damaged.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise UnusableImage("This image is damaged or incomplete. Save it again.") from None
    image = image if turn is None else image.transpose(turn)
    image.info.clear()
    return image, sharp


def _refuse_from_header(image: Image.Image) -> None:
    if image.width * image.height > limits.IMAGE_PIXELS:
        raise TooLarge(_TOO_MANY_PIXELS)
    # More frames in a phone's JPEG or HEIC are a depth map, a gain map or a burst.
    if image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False):
        raise UnusableImage("This image is animated. Send one still frame of it.")


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    """A HEIC's decoder has turned it already, and has reset this tag."""
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow raises many kinds for damaged EXIF, and the picture itself is sound.
        return None


def _foreign_profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    with suppress(OSError):
        if embedded := image.info.get("icc_profile"):
            profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
            return None if (profile.profile.profile_description or "").startswith("sRGB") else profile
    return None


def _in_8_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Converting a scanner's 16 bits outright would clip them to white.
        return image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        return image.convert("RGB") if image.getchannel("A").getextrema()[0] == 255 else image
    return image.convert({"1": "L", "P": "RGB"}[image.mode]) if image.mode in ("1", "P") else image


def _in_srgb(image: Image.Image, profile: ImageCms.ImageCmsProfile | None) -> Image.Image:
    with suppress(ImageCms.PyCMSError):  # A profile that does not fit its picture is ignored, as viewers do.
        if profile and image.mode in ("RGB", "RGBA"):
            ImageCms.profileToProfile(image, profile, _SRGB, inPlace=True)
        elif profile:
            image = ImageCms.profileToProfile(image, profile, _SRGB, outputMode="RGB") or image
    return image.convert("RGB") if image.mode == "CMYK" else image


def _fitted(image: Image.Image, side: int) -> Image.Image:
    if max(image.size) <= side:
        return image
    return image.resize(_scaled(image, side), Image.Resampling.BICUBIC, reducing_gap=1.25)


def _scaled(image: Image.Image, side: int) -> tuple[int, int]:
    scale = side / max(image.size)
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _encode(image: Image.Image, kind: str) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, kind, quality=_JPEG_QUALITY, compress_level=3)
    return encoded.getvalue()
