"""Normalizing photos beside plain Pillow, and another user's stream meanwhile."""

import asyncio
import io
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import aiohttp
from PIL import Image, ImageFilter, ImageOps

from benchmarks.harness import Parley, now, run, running
from parley.attachments.normalize import normalize

PHOTOS = {"48 megapixels": (8000, 6000), "12 megapixels": (4032, 3024)}


def photo(size):
    """Shapes with grain, held upright by EXIF, at about the file size of a phone's."""
    shapes = [Image.effect_noise((200, 150), 90).resize(size, Image.Resampling.BICUBIC) for _ in "RGB"]
    grain = Image.effect_noise(size, 30).filter(ImageFilter.BoxBlur(1)).convert("RGB")
    tags, data = Image.Exif(), io.BytesIO()
    tags[0x0112] = 6
    Image.blend(Image.merge("RGB", shapes), grain, 0.3).save(data, "JPEG", quality=92, exif=tags)
    return data.getvalue()


def plain(data):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    scale = min(1, 4096 / max(image.size))
    image.resize((round(image.width * scale), round(image.height * scale))).save(io.BytesIO(), "JPEG", quality=85)


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure_in_this_process(way, path):
    work, data, before, times = (
        {"parley": normalize, "plain": plain}[way],
        Path(path).read_bytes(),
        peak_megabytes(),
        [],
    )
    for _ in range(3):
        started = time.perf_counter()
        work(data)
        times.append(time.perf_counter() - started)
    print(statistics.median(times) * 1000, peak_megabytes() - before)


def beside_plain_pillow(name, data):
    """Each in a process of its own, for its peak memory, and in turn, since a machine's speed drifts."""

    def measure(way):
        return map(float, subprocess.check_output([sys.executable, "-m", "benchmarks.images", way, file.name]).split())

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        rounds = [(*measure("parley"), *measure("plain")) for _ in range(5)]
    our_ms, our_mb, ms, mb = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name} ({len(data) / 2**20:.1f} MiB): {our_ms:.0f} ms, plain {ms:.0f} ({our_ms / ms:.2f}x); ", end="")
    print(f"{our_mb:.0f} MB, plain {mb:.0f} ({our_mb / mb:.2f}x)")


async def longest_pause(server):
    async with server.send(await server.new_chat(), "tag=a words=200 pace=20") as response:
        arrivals = [now() async for _ in response.content.iter_any()]
    return max(later - earlier for earlier, later in pairwise(arrivals)) * 1000


async def keep_uploading(server, data):
    chat = await server.new_chat()
    while True:
        form = aiohttp.FormData()
        form.add_field("file", io.BytesIO(data), filename="photo.jpg")
        async with server.request("POST", f"/api/chats/{chat}/attachments", data=form):
            pass


async def main():
    photos = {name: photo(size) for name, size in PHOTOS.items()}
    for name, data in photos.items():
        beside_plain_pillow(name, data)
    async with running(Parley) as server:
        alone = await longest_pause(server)
        uploads = [asyncio.create_task(keep_uploading(server, photos["48 megapixels"])) for _ in range(2)]
        beside = await longest_pause(server)
        assert not any(upload.done() for upload in uploads)
        for upload in uploads:
            upload.cancel()
    print(
        f"longest pause in a stream of a word every 20 ms: {alone:.0f} ms alone, {beside:.0f} ms beside two uploaders"
    )


if __name__ == "__main__":
    measure_in_this_process(*sys.argv[1:]) if sys.argv[1:] else run(main)
