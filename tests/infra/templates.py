"""Reading a synthesized template."""

import json
import re

_PSEUDO = {
    "AWS::Partition": "aws",
    "AWS::Region": "eu-west-1",
    "AWS::AccountId": "123456789012",
    "AWS::URLSuffix": "amazonaws.com",
}


def readable(value):
    """References as `<LogicalId>` without CDK's hash, and joins as the text that they give."""
    match value:
        case {"Ref": name} | {"Fn::GetAtt": [name, _]}:
            return _PSEUDO.get(name) or f"<{without_hash(name)}>"
        case {"Fn::Join": [separator, parts]}:
            return separator.join(map(readable, parts))
        case {"Fn::Sub": text}:
            return re.sub(r"\$\{(.+?)\}", lambda found: _PSEUDO[found[1]], text)
        case dict():
            return {key: readable(item) for key, item in value.items()}
        case list():
            return [readable(item) for item in value]
    return value


def without_hash(logical_id):
    return re.sub(r"[0-9A-F]{8}$", "", logical_id)


def listed(value):
    return value if isinstance(value, list) else [value]


class Template:
    def __init__(self, path):
        self.path = path
        self.raw = json.loads(path.read_bytes())
        self.resources = self.raw["Resources"]
        self.outputs = {key: readable(each["Value"]) for key, each in self.raw["Outputs"].items()}

    def all(self, kind):
        """The properties of each resource of a type, by the way others refer to it."""
        return {
            f"<{without_hash(logical_id)}>": readable(resource.get("Properties", {}))
            for logical_id, resource in self.resources.items()
            if resource["Type"].removeprefix("AWS::") == kind
        }

    def one(self, kind):
        (found,) = self.all(kind).values()
        return found

    @property
    def functions(self):
        """Ours, by handler; workers by `worker-<profile>`."""
        found = {}
        for function in self.all("Lambda::Function").values():
            if handler := re.fullmatch(r"tidegate_functions\.(\w+)\.handler", function["Handler"]):
                worker = re.search(r"worker-.*", function.get("FunctionName", ""))
                found[worker[0] if worker else handler[1]] = function
        return found

    def statements(self, role):
        policies = [each for each in self.all("IAM::Policy").values() if role in each["Roles"]]
        attached = self.all("IAM::Role")[role].get("ManagedPolicyArns", [])
        policies += [self.all("IAM::ManagedPolicy")[policy] for policy in attached]
        return [each for policy in policies for each in policy["PolicyDocument"]["Statement"]]

    def allowed(self, role):
        """The resources of each action that a role is allowed."""
        return _allowed(self.statements(role))

    def allowed_by(self, policy):
        return _allowed(self.all("IAM::ManagedPolicy")[policy]["PolicyDocument"]["Statement"])


def _allowed(statements):
    found = {}
    for statement in statements:
        if statement["Effect"] == "Allow":
            for action in listed(statement["Action"]):
                found.setdefault(action, set()).update(listed(statement["Resource"]))
    return found
