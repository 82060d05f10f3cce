"""The blobs port on S3."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Any

from parley.backends.aws.clients import AwsFailure, Clients, translated
from parley.backends.ports import BlobMissing
from parley.core.schemas import Json

_READ_BYTES = 2**20


class S3Blobs:
    def __init__(self, clients: Clients, bucket: str) -> None:
        self._clients, self._bucket = clients, bucket

    async def put(self, name: str, data: bytes) -> None:
        await self._call("put_object", Key=name, Body=data)

    async def get(self, name: str) -> AsyncIterator[bytes]:
        try:
            reply = await self._call("get_object", Key=name)
        except AwsFailure as failure:
            if failure.reason == "NoSuchKey":
                raise BlobMissing from None
            raise
        with closing(reply["Body"]) as body, translated("s3"):
            while part := await asyncio.to_thread(body.read, _READ_BYTES):
                yield part

    async def delete(self, name: str) -> None:
        await self._call("delete_object", Key=name)

    async def delete_folder(self, name: str) -> None:
        while listed := (await self._call("list_objects_v2", Prefix=f"{name}/")).get("Contents"):
            objects = [{"Key": blob["Key"]} for blob in listed]
            reply = await self._call("delete_objects", Delete={"Objects": objects, "Quiet": True})
            if errors := reply.get("Errors"):  # S3 answers 200 even so.
                raise AwsFailure("s3", errors[0]["Code"], reply)

    async def grant_upload(self, name: str, max_bytes: int, seconds: int) -> tuple[str, dict[str, str]]:
        sizes = [["content-length-range", 1, max_bytes]]
        form = await self._call("generate_presigned_post", Key=name, Conditions=sizes, ExpiresIn=seconds)
        return form["url"], form["fields"]

    async def _call(self, operation: str, **parameters: Any) -> Json:
        return await self._clients.call("s3", operation, Bucket=self._bucket, **parameters)
