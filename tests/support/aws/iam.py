"""Whether a role's statements allow a call. moto's own enforcement is wrong for DynamoDB."""

from fnmatch import fnmatchcase

from tests.support.aws.template import ACCOUNT, REGION

_IN_TRANSACTION = {
    "ConditionCheck": "ConditionCheckItem",
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
}


def refusals(statements, service, operation, parameters):
    return [need for need in _needs(service, operation, parameters) if not allows(statements, *need)]


def allows(statements, action, resource):
    effects = {s["Effect"] for s in statements if _matches(s["Action"], action) and _matches(s["Resource"], resource)}
    return effects == {"Allow"}


def _matches(patterns, text):
    return any(fnmatchcase(text, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns))


def _arn(service, name):
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{name}"


def _needs(service, operation, given):
    """Each action and resource that AWS checks for the call, implied ones too."""
    match service, operation:
        case "dynamodb", "TransactWriteItems":
            actions = (pair for item in given["TransactItems"] for pair in item.items())
            return [need for kind, action in actions for need in _needs(service, _IN_TRANSACTION[kind], action)]
        case "dynamodb", "BatchGetItem":
            return [("dynamodb:BatchGetItem", _arn(service, f"table/{name}")) for name in given["RequestItems"]]
        case "dynamodb", _:
            index = f"/index/{given['IndexName']}" if "IndexName" in given else ""
            return [(f"dynamodb:{operation}", _arn(service, f"table/{given['TableName']}{index}"))]
        case "s3", "ListObjectsV2":
            return [("s3:ListBucket", f"arn:aws:s3:::{given['Bucket']}")]
        case "s3", "DeleteObjects":
            return [
                need for blob in given["Delete"]["Objects"] for need in _needs(service, "DeleteObject", given | blob)
            ]
        case "s3", "GetObject" | "PutObject" | "DeleteObject":
            to_tell_missing = _needs(service, "ListObjectsV2", given) if operation == "GetObject" else []
            return [(f"s3:{operation}", f"arn:aws:s3:::{given['Bucket']}/{given['Key']}"), *to_tell_missing]
        case "kms", _:
            return [(f"kms:{operation}", given["KeyId"])]
        case "stepfunctions", "StartExecution":
            return [("states:StartExecution", given["stateMachineArn"])]
        case "scheduler", _:
            passed = [("iam:PassRole", given["Target"]["RoleArn"])] if "Target" in given else []
            return [
                (f"scheduler:{operation}", _arn(service, f"schedule/{given['GroupName']}/{given['Name']}")),
                *passed,
            ]
        case "bedrock-agentcore", _:
            return [(f"{service}:{operation}", f"arn:aws:{service}:{REGION}:aws:browser/{given['browserIdentifier']}")]
        case "cognito-idp", _:
            return [(f"cognito-idp:{operation}", _arn(service, f"userpool/{given['UserPoolId']}"))]
    return [(f"{service}:{operation}", "a resource that this module has yet to learn")]
