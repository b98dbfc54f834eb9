"""The REST API: everything under /api/v2 goes to one function, for callers that IAM allows."""

from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tidegate_infra.names import Names


class Gateway(Construct):
    def __init__(self, scope: Construct, id: str, names: Names, handler: lambda_.Function) -> None:
        super().__init__(scope, id)
        self.api = apigateway.RestApi(
            self,
            "Api",
            rest_api_name=names.base,
            endpoint_types=[apigateway.EndpointType.REGIONAL],
            deploy_options=apigateway.StageOptions(stage_name="live"),
            # That role is one setting for the whole account, which this stack must not take over.
            cloud_watch_role=False,
        )
        self.api.node.try_remove_child("Endpoint")  # The construct has an output of its own.
        self.api.root.resource_for_path("api/v2/{proxy+}").add_method(
            "ANY",
            apigateway.LambdaIntegration(handler, allow_test_invoke=False),
            authorization_type=apigateway.AuthorizationType.IAM,
        )

    def route_arn(self, method: str, path: str) -> str:
        stage = self.api.deployment_stage.stage_name
        return self.api.arn_for_execute_api(method, f"/api/v2/{path}", stage)

    @property
    def url(self) -> str:
        """Without a slash at the end, and without `/api/v2`, as Airflow's client wants it."""
        return self.api.url.removesuffix("/")
