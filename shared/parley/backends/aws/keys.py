"""The keys port on KMS."""

from parley.backends.aws.clients import AwsFailure, Clients
from parley.backends.ports import KeyMismatch
from parley.core.schemas import Json


class KmsKeys:
    def __init__(self, clients: Clients, key: str) -> None:
        self._clients, self._key = clients, key

    async def wrap(self, data_key: bytes, *, owner: str, purpose: str) -> bytes:
        reply = await self._call("encrypt", owner, purpose, Plaintext=data_key)
        return bytes(reply["CiphertextBlob"])

    async def unwrap(self, wrapped: bytes, *, owner: str, purpose: str) -> bytes:
        try:
            reply = await self._call("decrypt", owner, purpose, CiphertextBlob=wrapped)
        except AwsFailure as failure:
            if failure.reason in ("InvalidCiphertextException", "IncorrectKeyException"):
                raise KeyMismatch from None
            raise
        return bytes(reply["Plaintext"])

    async def _call(self, operation: str, owner: str, purpose: str, **data: bytes) -> Json:
        context = {"owner": owner, "purpose": purpose}  # CloudTrail records it in the clear.
        return await self._clients.call("kms", operation, KeyId=self._key, EncryptionContext=context, **data)
