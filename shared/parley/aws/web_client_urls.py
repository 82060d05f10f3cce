"""A custom resource: tells the user pool's web client where Parley is, once CloudFront has given it an address."""

import json
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

from parley.backends.aws.clients import Clients

Json = dict[str, Any]


def web_client_urls_handler(clients: Clients) -> Callable[[Json, Any], None]:
    def handler(event: Json, _: Any) -> None:
        outcome = {"Status": "SUCCESS"}
        try:
            if event["RequestType"] != "Delete":
                _set_urls(clients.of("cognito-idp"), event["ResourceProperties"])
        except Exception as error:  # Unanswered, CloudFormation would wait, and never say why.
            outcome = {"Status": "FAILED", "Reason": repr(error)[:1000]}
        echoed = {field: event[field] for field in ("StackId", "RequestId", "LogicalResourceId")}
        body = json.dumps({**outcome, **echoed, "PhysicalResourceId": event["LogicalResourceId"]}).encode()
        urlopen(Request(event["ResponseURL"], body, {"content-type": ""}, method="PUT"), timeout=20).close()

    return handler


def _set_urls(cognito: Any, wanted: Json) -> None:
    """An update resets whatever it does not repeat."""
    found = cognito.describe_user_pool_client(UserPoolId=wanted["Client"]["UserPoolId"], ClientId=wanted["ClientId"])
    settable = cognito.meta.service_model.operation_model("UpdateUserPoolClient").input_shape.members
    kept = {name: value for name, value in found["UserPoolClient"].items() if name in settable}
    urls = [f"{wanted['Url']}/"]
    cognito.update_user_pool_client(**kept | {"CallbackURLs": urls, "LogoutURLs": urls})
