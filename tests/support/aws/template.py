"""template.yaml as CloudFormation would see it: translated by SAM, and with its references resolved."""

import json
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from samtranslator.intrinsics.resolver import IntrinsicsResolver
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

ROOT = Path(__file__).parents[3]
REGION, ACCOUNT = "us-east-1", "123456789012"
ORIGIN_SECRET = "origin-secret"
_NO_VALUE = object()
_ARNS = {
    "AWS::DynamoDB::Table": f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{{}}",
    "AWS::S3::Bucket": "arn:aws:s3:::{}",
    "AWS::KMS::Key": f"arn:aws:kms:{REGION}:{ACCOUNT}:key/{{}}",
    "AWS::IAM::Role": f"arn:aws:iam::{ACCOUNT}:role/{{}}",
    "AWS::Lambda::Function": f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{{}}",
    "AWS::Events::Rule": f"arn:aws:events:{REGION}:{ACCOUNT}:rule/{{}}",
    "AWS::SQS::Queue": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{{}}",
    "AWS::Cognito::UserPool": f"arn:aws:cognito-idp:{REGION}:{ACCOUNT}:userpool/{{}}",
}


@cache
def translated(**parameters):
    template = json.loads(json.dumps(yaml_parse((ROOT / "template.yaml").read_text())))  # With anchors expanded.
    template["Globals"]["Function"]["CodeUri"] = "s3://built/code.zip"
    for resource in template["Resources"].values():
        for uri in {"ContentUri", "DefinitionUri"} & resource.get("Properties", {}).keys():
            resource["Properties"][uri] = f"s3://built/{resource['Properties'][uri]}"
    # What AWS::LanguageExtensions does before SAM runs.
    defaults = {name: each.get("Default", "") for name, each in template["Parameters"].items()}
    for section in ("Globals", "Resources"):
        template[section] = IntrinsicsResolver(
            {k: str(v) for k, v in (defaults | parameters).items()}
        ).resolve_parameter_refs(template[section])
    return transform(template, parameters, SimpleNamespace(load=dict))


class Stack:
    """`stack["Table"]` is that resource's properties. `ids` names the resources whose ids AWS chooses."""

    def __init__(self, ids=None, **parameters):
        parameters = {"AlarmEmail": "alarms@example.com", **parameters}
        self.template, self._ids = translated(**parameters), ids or {}
        self._values = {
            **{name: parameter.get("Default") for name, parameter in self.template["Parameters"].items()},
            **parameters,
            "AWS::StackName": "parley",
            "AWS::StackId": f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/parley/0a1b2c3d",
            "AWS::Region": REGION,
            "AWS::AccountId": ACCOUNT,
            "AWS::Partition": "aws",
            "AWS::URLSuffix": "amazonaws.com",
            "AWS::NoValue": _NO_VALUE,
        }
        self.resources = self._in_force(self.template["Resources"])

    def __getitem__(self, name):
        return self._resolve(self.resources[name].get("Properties", {}))

    def of_type(self, kind):
        return {name: self[name] for name, resource in self.resources.items() if resource["Type"] == kind}

    @property
    def outputs(self):
        return {name: self._resolve(each["Value"]) for name, each in self._in_force(self.template["Outputs"]).items()}

    @property
    def definition(self):
        machine = self["RunMachine"]
        text = (ROOT / machine["DefinitionS3Location"]["Key"]).read_text()
        return re.sub(r"\$\{(\w+)}", lambda found: machine["DefinitionSubstitutions"][found[1]], text)

    def environment(self, function):
        return self[function]["Environment"]["Variables"]

    def statements(self, role):
        """All that the role's own policies say. AWS's managed ones, for logs and traces, are left out."""
        managed = {self._ref(name): policy for name, policy in self.of_type("AWS::IAM::ManagedPolicy").items()}
        attached = [managed[arn] for arn in self[role].get("ManagedPolicyArns", []) if arn in managed]
        attached += [policy for policy in managed.values() if self._ref(role) in policy.get("Roles", [])]
        policies = [*attached, *self[role].get("Policies", [])]
        return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]

    def _in_force(self, entries):
        return {
            name: each for name, each in entries.items() if "Condition" not in each or self._holds(each["Condition"])
        }

    def _holds(self, condition):
        return self._resolve(self.template["Conditions"][condition])

    def _ref(self, name):
        if name in self._values:
            return self._values[name]
        given = self.resources[name].get("Properties", {})
        chosen = given.get("FunctionName") if self.resources[name]["Type"] == "AWS::Lambda::Function" else None
        return self._ids.get(name) or self._resolve(chosen or given.get("Name") or f"parley-{name.lower()}")

    def _attribute(self, name, attribute):
        if attribute == "Arn":
            return _ARNS[self.resources[name]["Type"]].format(self._ref(name))
        host = f"{name.lower()}.invalid"
        return f"https://{host}/" if attribute.lower().endswith("url") else host

    def _substitute(self, text, given):
        def value(found):
            name = found[1]
            return str(given.get(name) or (self._attribute(*name.split(".")) if "." in name else self._ref(name)))

        return re.sub(r"{{resolve:secretsmanager:.*}}", ORIGIN_SECRET, re.sub(r"\$\{([\w:.]+)}", value, text))

    def _resolve(self, node):
        match node:
            case {"Ref": name}:
                return self._ref(name)
            case {"Fn::GetAtt": target}:
                return self._attribute(*(target.split(".") if isinstance(target, str) else target))
            case {"Fn::Sub": str(text)}:
                return self._substitute(text, {})
            case {"Fn::Sub": [text, given]}:
                return self._substitute(text, self._resolve(given))
            case {"Fn::If": [condition, then, otherwise]}:
                return self._resolve(then if self._holds(condition) else otherwise)
            case {"Fn::Equals": [left, right]}:
                return self._resolve(left) == self._resolve(right)
            case {"Fn::And": [{"Condition": left}, {"Condition": right}]}:
                return self._holds(left) and self._holds(right)
            case {"Fn::Not": [inner]}:
                return not self._resolve(inner)
            case {"Fn::Select": [index, {"Fn::Split": [separator, text]}]}:
                return self._resolve(text).split(separator)[index]
            case dict():
                return {key: value for key, each in node.items() if (value := self._resolve(each)) is not _NO_VALUE}
            case list():
                return [value for each in node if (value := self._resolve(each)) is not _NO_VALUE]
        return node
