"""A deployed stack, reached with the AWS credentials of whoever runs the command."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from parley.backends.aws.blobs import S3Blobs
from parley.backends.aws.clients import Clients, ignoring, translated
from parley.backends.aws.table import DynamoTable
from parley.backends.store import Store
from parley.backends.store_format import check_format
from parley.core.errors import SetupError


class DeployedStack:
    def __init__(self, name: str, region: str | None) -> None:
        session = Session()
        session.set_config_variable("region", region)
        self._clients = Clients(session)
        try:
            (stack,) = self._clients.of("cloudformation").describe_stacks(StackName=name)["Stacks"]
        except (BotoCoreError, ClientError) as error:
            raise SetupError(f"Cannot read the stack {name}. Check --region and AWS_PROFILE. {error}") from error
        self._outputs = {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", [])}
        if not {"Url", "TableName", "BucketName"} <= self._outputs.keys():
            raise SetupError(f"{name} is not a finished Parley stack. Its status is {stack['StackStatus']}.")

    @asynccontextmanager
    async def store(self) -> AsyncIterator[Store]:
        clients, outputs = self._clients, self._outputs
        store = Store(DynamoTable(clients, outputs["TableName"]), S3Blobs(clients, outputs["BucketName"]))
        await check_format(store)
        yield store

    def invite(self, email: str) -> str:
        """Has the user pool email a first password, unless they have chosen their own. Says what to tell them."""
        email, url = email.strip().lower(), self._outputs["Url"]
        if "UserPoolId" not in self._outputs:
            return f"{email} can sign in at {url} with your issuer, if the parameter OidcAllow covers them."
        cognito, who = self._clients.of("cognito-idp"), {"UserPoolId": self._outputs["UserPoolId"], "Username": email}
        status = None
        with ignoring("UserNotFoundException"), translated("cognito-idp"):
            status = cognito.admin_get_user(**who)["UserStatus"]
        if status not in (None, "FORCE_CHANGE_PASSWORD"):
            return f"{email} already has a password, and signs in at {url}"
        verified = [{"Name": "email", "Value": email}, {"Name": "email_verified", "Value": "true"}]
        how = {"MessageAction": "RESEND"} if status else {"UserAttributes": verified}
        with translated("cognito-idp"):
            cognito.admin_create_user(**who, **how, DesiredDeliveryMediums=["EMAIL"])
        return f"{email} was sent a first password. Tell them to sign in at {url}"
