"""The people in a hosted console's user pool."""

import secrets
from dataclasses import dataclass
from typing import Any

from tidegate.errors import NotFound, Refused
from tidegate.model.people import Role
from tidegate_cli.client.target import Target


@dataclass(frozen=True)
class Person:
    # The pool's own name for them.
    username: str
    email: str
    role: Role | None
    has_signed_in: bool


class People:
    def __init__(self, target: Target) -> None:
        if "UserPool" not in target.stack.outputs:
            raise Refused(
                f"The stack {target.stack.name} hosts no console, so nobody signs in to it. "
                "Set hosted = true under [console] in tidegate.toml, and deploy."
            )
        self._cognito = target.aws.client("cognito-idp")
        self._pool = {"UserPoolId": target.stack.outputs["UserPool"]}

    def listed(self) -> list[Person]:
        # Operators come last, so someone who is in both groups is an operator.
        roles = {
            user["Username"]: role
            for role in (Role.VIEWER, Role.OPERATOR)
            for user in self._users("list_users_in_group", GroupName=role.value)
        }
        people = [_person(user, roles.get(user["Username"])) for user in self._users("list_users")]
        return sorted(people, key=lambda person: person.email)

    def find(self, email: str) -> list[Person]:
        """There are two if someone had a password before the team's identity provider came."""
        return [person for person in self.listed() if person.email == email]

    def invite(self, email: str, *, again: bool, by_mail: bool) -> str | None:
        """Returns the temporary password, unless Cognito has mailed it."""
        if self._cognito.list_identity_providers(**self._pool)["Providers"]:
            raise Refused(
                f"{email} has not signed in through your identity provider yet. "
                "Ask them to sign in once, and then run this again to give them their role."
            )
        # The ending gives it each kind of character that a pool may ask for.
        password = f"{secrets.token_urlsafe(12)}-Aa1"
        user = {**self._pool, "Username": email}
        if again and not by_mail:
            self._cognito.admin_set_user_password(**user, Password=password)
            return password
        action = "RESEND" if again else None if by_mail else "SUPPRESS"
        self._cognito.admin_create_user(
            **user,
            TemporaryPassword=password,
            DesiredDeliveryMediums=["EMAIL"],
            # Only a verified address can be sent a code for a forgotten password.
            UserAttributes=[
                {"Name": "email", "Value": email},
                {"Name": "email_verified", "Value": "true"},
            ],
            **({"MessageAction": action} if action else {}),
        )
        return None if by_mail else password

    def give(self, username: str, role: Role) -> None:
        user = {**self._pool, "Username": username}
        self._cognito.admin_add_user_to_group(**user, GroupName=role.value)
        for other in set(Role) - {role}:
            self._cognito.admin_remove_user_from_group(**user, GroupName=other.value)

    def remove(self, email: str) -> None:
        if not (found := self.find(email)):
            raise NotFound(f"{email} is not among the people that `tidegate users list` shows.")
        for person in found:
            self._cognito.admin_delete_user(**self._pool, Username=person.username)

    def _users(self, operation: str, **narrowed: str) -> list[dict[str, Any]]:
        pages = self._cognito.get_paginator(operation).paginate(**self._pool, **narrowed)
        return list(pages.search("Users[]"))


def _person(user: dict[str, Any], role: Role | None) -> Person:
    attributes = {each["Name"]: each["Value"] for each in user["Attributes"]}
    return Person(
        username=user["Username"],
        email=attributes.get("email", user["Username"]).lower(),
        role=role,
        has_signed_in=user["UserStatus"] != "FORCE_CHANGE_PASSWORD",
    )
