"""The hosted console: its files, and the API for those who have signed in to a user pool.

It has a gateway of its own, so that the one which IAM guards is the same with it and without.
"""

from aws_cdk import Aws, Duration, SecretValue
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tidegate.model.people import Role
from tidegate.settings import IdentityProvider, Settings
from tidegate_infra.cache import fingerprint
from tidegate_infra.functions import Functions
from tidegate_infra.names import Names
from tidegate_infra.plan import Plan
from tidegate_infra.storage import removal_policy

_STAGE = "console"
# API Gateway does not ask the pool about a token, so this is how long a removed person stays in.
_TOKEN_LIFE = Duration.minutes(15)
_SESSION_LIFE = Duration.hours(24)
# Anyone may ask for the files, and must not take the account's concurrency from the tasks by that.
_FILE_REQUESTS = apigateway.MethodDeploymentOptions(
    throttling_rate_limit=100, throttling_burst_limit=100
)
_FILES = ("/", "/static/{file+}")


class Console(Construct):
    def __init__(self, scope: Construct, id: str, names: Names) -> None:
        """Only the address, which the functions are told. `serve` puts the console there."""
        super().__init__(scope, id)
        self._names = names
        self._gateway = apigateway.RestApi(
            self,
            "Api",
            rest_api_name=f"{names.base}-console",
            endpoint_types=[apigateway.EndpointType.REGIONAL],
            deploy_options=apigateway.StageOptions(
                stage_name=_STAGE, method_options={f"{path}/GET": _FILE_REQUESTS for path in _FILES}
            ),
            cloud_watch_role=False,
        )
        self._gateway.node.try_remove_child("Endpoint")
        # Not the gateway's own `url`: that waits for the stage, which waits for the functions.
        host = f"{self._gateway.rest_api_id}.execute-api.{Aws.REGION}.{Aws.URL_SUFFIX}"
        self.url = f"https://{host}/{_STAGE}"

    def serve(self, plan: Plan, functions: Functions, api: lambda_.Function) -> dict[str, str]:
        """Returns the stack's outputs."""
        settings = plan.shape.settings
        pool = self._pool(settings)
        client = self._client(pool, settings.console.identity_provider)
        # Unique in the region, and without the stack's name, since Cognito refuses some words.
        prefix = f"tidegate-{Aws.ACCOUNT_ID}-{fingerprint(self._names.base)[:8]}"
        domain = pool.add_domain(
            "Domain", cognito_domain=cognito.CognitoDomainOptions(domain_prefix=prefix)
        )
        files = functions.create(
            self,
            "Files",
            handler="console",
            bundle=plan.bundles.control,
            memory=512,
            timeout=10,
            environment={
                "TIDEGATE_HOSTED_URL": self.url,
                "TIDEGATE_SIGN_IN_URL": domain.base_url(),
                "TIDEGATE_SIGN_IN_CLIENT": client.user_pool_client_id,
            },
            statements=[],
        )
        root = self._gateway.root
        for path in _FILES:
            root.resource_for_path(path).add_method(
                "GET", apigateway.LambdaIntegration(files, allow_test_invoke=False)
            )
        root.resource_for_path("api/v2/{proxy+}").add_method(
            "ANY",
            apigateway.LambdaIntegration(api, allow_test_invoke=False),
            authorization_type=apigateway.AuthorizationType.COGNITO,
            authorizer=apigateway.CognitoUserPoolsAuthorizer(
                self, "Authorizer", cognito_user_pools=[pool]
            ),
        )
        return {
            "ConsoleUrl": f"{self.url}/",
            "SignInUrl": domain.base_url(),
            "UserPool": pool.user_pool_id,
        }

    def _pool(self, settings: Settings) -> cognito.UserPool:
        pool = cognito.UserPool(
            self,
            "People",
            self_sign_up_enabled=False,
            sign_in_aliases=cognito.SignInAliases(email=True),
            sign_in_case_sensitive=False,
            account_recovery=cognito.AccountRecovery.EMAIL_ONLY,
            password_policy=cognito.PasswordPolicy(min_length=12),
            feature_plan=cognito.FeaturePlan.LITE,
            user_invitation=cognito.UserInvitationConfig(
                email_subject=f"Your access to {settings.stack}"[:140],
                email_body=(
                    f"Sign in at {self.url}/ as {{username}}, "
                    "within seven days, with this temporary password: {####}"
                ),
            ),
            removal_policy=removal_policy(settings),
        )
        for role in Role:
            pool.add_group(role.title(), group_name=role.value)
        return pool

    def _client(
        self, pool: cognito.UserPool, provider: IdentityProvider | None
    ) -> cognito.UserPoolClient:
        own = provider and self._provider(pool, provider)
        return pool.add_client(
            "Client",
            # Without the scope for the pool's own API, nobody can change their email address.
            o_auth=cognito.OAuthSettings(
                flows=cognito.OAuthFlows(authorization_code_grant=True),
                scopes=[cognito.OAuthScope.OPENID, cognito.OAuthScope.EMAIL],
                callback_urls=[f"{self.url}/"],
                logout_urls=[f"{self.url}/"],
            ),
            # That leaves renewing a token. The default would give that scope for a password.
            auth_flows=cognito.AuthFlow(user_srp=False),
            supported_identity_providers=[
                cognito.UserPoolClientIdentityProvider.custom(own.provider_name)
                if own
                else cognito.UserPoolClientIdentityProvider.COGNITO
            ],
            prevent_user_existence_errors=True,
            id_token_validity=_TOKEN_LIFE,
            access_token_validity=_TOKEN_LIFE,
            refresh_token_validity=_SESSION_LIFE,
        )

    def _provider(
        self, pool: cognito.UserPool, provider: IdentityProvider
    ) -> cognito.UserPoolIdentityProviderOidc | cognito.UserPoolIdentityProviderSaml:
        email = cognito.ProviderAttribute.other(provider.email_claim)
        mapping = cognito.AttributeMapping(email=email)
        if provider.metadata_url:
            return cognito.UserPoolIdentityProviderSaml(
                self,
                "Saml",
                user_pool=pool,
                name="SAML",
                metadata=cognito.UserPoolIdentityProviderSamlMetadata.url(provider.metadata_url),
                attribute_mapping=mapping,
            )
        assert provider.issuer and provider.client_id and provider.client_secret_name
        return cognito.UserPoolIdentityProviderOidc(
            self,
            "Oidc",
            user_pool=pool,
            name="OpenID",
            issuer_url=provider.issuer,
            client_id=provider.client_id,
            # CloudFormation reads it during the deploy. The template holds only its name.
            client_secret=SecretValue.secrets_manager(provider.client_secret_name).unsafe_unwrap(),
            scopes=["openid", "email"],
            attribute_mapping=mapping,
        )
