"""What workers fetch when they start, copied from the CDK's bucket into the stack's own.

Workers then need no access to a bucket that other apps share. And a deploy's files stay readable
through the next update, which a grant on the exact files of each deploy would not allow.
"""

from collections.abc import Iterable
from pathlib import Path

from aws_cdk import CfnResource
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3_assets as assets
from constructs import Construct

from tidegate import limits
from tidegate.packages.archives import FOLDER
from tidegate_infra.functions import Functions
from tidegate_infra.plan import Plan
from tidegate_infra.storage import Storage


class Copies(Construct):
    def __init__(
        self, scope: Construct, id: str, plan: Plan, storage: Storage, functions: Functions
    ) -> None:
        super().__init__(scope, id)
        self._assets: dict[Path, assets.Asset] = {}
        self._files: dict[str, str] = {}
        stored = storage.bucket.arn_for_objects(f"{FOLDER}*")
        self._copier = functions.create(
            self,
            "Copier",
            handler="copier",
            bundle=plan.bundles.control,
            memory=512,
            timeout=limits.LAMBDA_SECONDS,
            environment={},
            statements=[
                storage.list_objects(),
                iam.PolicyStatement(
                    actions=["s3:PutObject", "s3:DeleteObject"], resources=[stored]
                ),
            ],
        )
        self._resource = CfnResource(
            self,
            "Packages",
            type="Custom::TidegatePackages",
            properties={
                "ServiceToken": self._copier.function_arn,
                "ServiceTimeout": limits.LAMBDA_SECONDS + 60,
            },
        )

    def add_bundle(self, file: Path, user: CfnResource) -> str:
        """Its key in the stack's bucket, where it is before `user` is created or updated."""
        name = self._asset(file).s3_object_key
        self._add(file, name, user)
        return FOLDER + name

    def add_parts(self, parts: Iterable[Path], user: CfnResource) -> None:
        """Likewise. A worker's bundle lists these by their own names."""
        for part in parts:
            self._add(part, part.name, user)

    def _add(self, file: Path, name: str, user: CfnResource) -> None:
        asset = self._asset(file)
        if not self._files:
            self._resource.add_property_override("Bucket", asset.s3_bucket_name)
            # Not only this deploy's: a rollback asks for those of the one before.
            readable = [asset.bucket.arn_for_objects("*")]
            self._copier.add_to_role_policy(
                iam.PolicyStatement(actions=["s3:GetObject"], resources=readable)
            )
        self._files[name] = asset.s3_object_key
        files = [{"Name": name, "Key": key} for name, key in sorted(self._files.items())]
        self._resource.add_property_override("Files", files)
        user.node.add_dependency(self._resource)

    def _asset(self, file: Path) -> assets.Asset:
        if file not in self._assets:
            self._assets[file] = assets.Asset(self, f"File{len(self._assets)}", path=str(file))
        return self._assets[file]
