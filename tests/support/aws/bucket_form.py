"""S3's side of a direct upload, on loopback. A grant names a real host of AWS's, which no test may contact."""

import base64
import json

from tests.support.aws import iam
from tests.support.loopback import Loopback, fields_of


class BucketForm(Loopback):
    def __init__(self, cloud):
        self._cloud = cloud

    def in_front_of(self, blobs):
        """Make these blobs' grants for uploads name this server."""
        grant = blobs.grant_upload

        async def grant_here(name, *limits):
            url, fields = await grant(name, *limits)
            assert url == f"https://{self._cloud.resources.bucket}.s3.amazonaws.com/"
            return self.origin if name.startswith("transient/uploads/") else url, fields

        blobs.grant_upload = grant_here

    def handle(self, exchange):
        form, cloud = fields_of(exchange), self._cloud
        ((_, data),), rules = form["file"], json.loads(base64.b64decode(form["policy"]))["conditions"]
        ((least, most),) = [rule[1:] for rule in rules if isinstance(rule, list)]
        target = f"arn:aws:s3:::{cloud.resources.bucket}/{form['key']}"
        allowed = [
            "authorization" not in exchange.headers and "content-length" in exchange.headers,
            list(form)[-1] == "file" and form["x-amz-algorithm"] == "AWS4-HMAC-SHA256",
            {"key": form["key"]} in rules and least <= len(data) <= most,
            iam.allows(cloud.stack.statements("StreamFunctionRole"), "s3:PutObject", target),
        ]
        if all(allowed):
            cloud.admin("s3").put_object(Bucket=cloud.resources.bucket, Key=form["key"], Body=data)
        exchange.answer(204 if all(allowed) else 403)
