"""Ready-made policies for those who call the API. The stack attaches them to nobody."""

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from constructs import Construct

from tidegate_infra.gateway import Gateway

_ROUTES = {
    "ReadOnly": [("GET", "*")],
    "Publisher": [
        ("GET", "assets"),
        ("GET", "assets/*"),
        ("POST", "assets/events"),
        ("POST", "signals"),
    ],
    "Operator": [("*", "*")],
}


class Access(Construct):
    def __init__(self, scope: Construct, id: str, gateway: Gateway) -> None:
        super().__init__(scope, id)
        self.policies = {
            name: iam.ManagedPolicy(
                self,
                name,
                statements=[
                    iam.PolicyStatement(
                        actions=["execute-api:Invoke"],
                        resources=[gateway.route_arn(*route) for route in routes],
                    ),
                    find_stack(),
                ],
            )
            for name, routes in _ROUTES.items()
        }


def find_stack() -> iam.PolicyStatement:
    """The command line starts from the stack's outputs."""
    return iam.PolicyStatement(actions=["cloudformation:DescribeStacks"], resources=[Aws.STACK_ID])
