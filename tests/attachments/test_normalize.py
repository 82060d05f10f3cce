"""Files as phones, scanners and screenshot tools save them."""

import struct

import pytest
from PIL import Image, ImageCms, PngImagePlugin

from parley.attachments.normalize import normalize
from parley.core import limits
from parley.core.errors import TooLarge, UnusableImage
from tests.support.pictures import noise, opened, picture, saved

RED, BLUE = (255, 0, 0), (0, 0, 255)


def near(colour, expected):
    return all(abs(got - wanted) <= 12 for got, wanted in zip(colour, expected, strict=True))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112], tags[0x010F] = orientation, "PlantedCamera"
    return tags.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
@pytest.mark.parametrize(
    ("orientation", "size", "marked_corner"),
    [
        (1, (300, 200), (5, 5)),
        (2, (300, 200), (295, 5)),
        (3, (300, 200), (295, 195)),
        (6, (200, 300), (195, 5)),
        (8, (200, 300), (5, 295)),
    ],
)
def test_a_photo_is_turned_upright_exactly_once_and_stripped(kind, orientation, size, marked_corner):
    source = Image.new("RGB", (300, 200), BLUE)
    source.paste(RED, (0, 0, 50, 50))
    result = normalize(saved(source, kind, exif=exif(orientation), xmp=b"<Planted/>", comment="Planted"))
    image = opened(result.full)
    assert (image.size, (result.width, result.height), Image.MIME[image.format]) == (size, size, result.mime_type)
    assert near(image.getpixel(marked_corner), RED)
    assert (b"Planted" in result.full + result.thumbnail, dict(image.getexif())) == (False, {})


def with_text():
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "Planted")
    return info


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        pytest.param(picture("MPO", save_all=True, append_images=[Image.new("RGB", (30, 20))]), RED, id="iPhone MPO"),
        pytest.param(picture("HEIF", save_all=True, append_images=[Image.new("RGB", (64, 64))]), RED, id="HEIC burst"),
        pytest.param(picture(progressive=True) + b"Planted motion photo", RED, id="progressive, with a trailer"),
        pytest.param(picture(keep_rgb=True), RED, id="JPEG in RGB"),
        pytest.param(picture(mode="CMYK", colour=(0, 255, 255, 0)), RED, id="CMYK"),
        pytest.param(picture(exif=b"Exif\0\0II*\0\xff\xff"), RED, id="damaged EXIF"),
        pytest.param(picture(icc_profile=b"nonsense"), RED, id="damaged profile"),
        pytest.param(picture(mode="L", colour=128), (128,) * 3, id="grey"),
        pytest.param(picture("PNG", mode="I;16", colour=0x8080), (128,) * 3, id="16-bit scan"),
        pytest.param(picture("PNG", mode="1", colour=1), (255,) * 3, id="1-bit scan"),
        pytest.param(picture("PNG", mode="P", colour=RED, pnginfo=with_text()), RED, id="palette"),
        pytest.param(picture("PNG", mode="RGBA"), RED, id="opaque screenshot"),
    ],
)
def test_colours_survive(data, colour):
    result = normalize(data)
    for image in map(opened, (result.full, result.thumbnail)):
        assert (image.size, near(image.convert("RGB").getpixel((9, 9)), colour)) == ((300, 200), True)
    assert b"Planted" not in result.full


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_another_colour_space_is_converted_to_srgb(kind):
    """The profile is sRGB's with its red and blue swapped, so a conversion shows."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    renamed = swapped.replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))
    image = opened(normalize(picture(kind, icc_profile=renamed)).full)
    assert (near(image.getpixel((9, 9)), BLUE), "icc_profile" in image.info) == (True, False)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_transparency_is_kept(kind):
    assert opened(normalize(picture(kind, mode="RGBA", colour=(255, 0, 0, 0))).full).getpixel((9, 9))[3] == 0


@pytest.mark.parametrize(
    ("kind", "size", "stored"),
    [("JPEG", (8000, 6000), (4000, 3000)), ("JPEG", (6000, 400), (4096, 273)), ("PNG", (3, 20_000), (1, 4096))],
)
def test_a_large_picture_is_scaled_and_not_refused(kind, size, stored):
    result = normalize(picture(kind, size))
    assert ((result.width, result.height), max(opened(result.thumbnail).size)) == (stored, 512)


@pytest.mark.parametrize(("mode", "mime_type"), [("RGB", "image/jpeg"), ("RGBA", "image/png")])
def test_a_picture_that_does_not_compress_is_brought_within_the_size_limit(mode, mime_type):
    result = normalize(saved(noise((1600, 1400), mode), "PNG", compress_level=0))
    assert (len(result.full) <= limits.IMAGE_BYTES, result.mime_type) == (True, mime_type)


FRAMES = {"save_all": True, "append_images": [Image.new("RGB", (300, 200), "blue")]}
NOISY = noise((200, 200))


@pytest.mark.parametrize(
    ("data", "named"),
    [
        *((data, "not a JPEG") for data in (b"", b"<svg onload=alert(1)>", picture("GIF"), picture("TIFF"))),
        *((picture(kind, **FRAMES), "animated") for kind in ("PNG", "WEBP")),
        *((saved(NOISY, kind)[:-4000], "damaged") for kind in ("JPEG", "PNG", "WEBP", "HEIF")),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_used_is_refused_with_its_reason(data, named):
    with pytest.raises(UnusableImage, match=named):
        normalize(data)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side):
    header = picture().replace(struct.pack(">HH", 200, 300), struct.pack(">HH", side, side), 1)
    with pytest.raises(TooLarge, match="megapixels"):
        normalize(header)
