"""`tidegate users`"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tidegate.model.people import Role
from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect
from tidegate_cli.terminal import output
from tidegate_cli.terminal.inputs import BadArgument

if TYPE_CHECKING:
    from tidegate_cli.client.people import People

app = groups.group("Invite, list and remove the people who may sign in to the hosted console.")


def _email(typed: str) -> str:
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", email := typed.strip().lower()):
        raise BadArgument(f"{typed!r} is not an email address.")
    return email


Email = Annotated[str, typer.Argument(metavar="EMAIL", callback=_email)]


@app.command("list")
def list_users(
    project: options.Project = Path(), stack: options.Stack = None, as_json: options.Json = False
) -> None:
    """List the people who may sign in, and their roles."""
    with _people(project, stack) as (people, _):
        found = people.listed()
    if as_json:
        users = [
            {"email": one.email, "role": _word(one.role), "has_signed_in": one.has_signed_in}
            for one in found
        ]
        output.as_json({"users": users})
        return
    output.table(
        ("Email", "Role", "Has signed in"),
        (
            (one.email, _word(one.role) or "none", "yes" if one.has_signed_in else "no")
            for one in found
        ),
        "Nobody has been invited.",
    )


@app.command()
def invite(
    email: Email,
    role: Annotated[
        Literal["viewer", "operator"] | None,
        typer.Option(help="A viewer reads, and an operator also acts. A new person is a viewer."),
    ] = None,
    mail: Annotated[
        bool,
        typer.Option(help="Mail the temporary password. Otherwise, and in local mode, print it."),
    ] = True,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Invite someone, invite them again, or change their role."""
    with _people(project, stack) as (people, url):
        known = people.find(email)
        is_new = not any(person.has_signed_in for person in known)
        by_mail = mail and stack is not None
        password = people.invite(email, again=bool(known), by_mail=by_mail) if is_new else None
        held = next((person.role for person in known if person.role), Role.VIEWER)
        given = Role[role.upper()] if role else held
        for username in [person.username for person in known] or [email]:
            people.give(username, given)
    if as_json:
        answer = {"email": email, "role": _word(given), "url": url, "temporary_password": password}
        output.as_json(answer)
        return
    output.result(f"{email} is among the {given}, and signs in at {url}")
    if is_new:
        said = f"Temporary password: {password}" if password else "The invitation is on its way."
        output.result(said)


@app.command()
def remove(
    email: Email,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Take someone's access away. A console that they have open stops within 15 minutes."""
    with _people(project, stack) as (people, _):
        people.remove(email)
    if as_json:
        output.as_json({"email": email})
    else:
        output.result(f"Removed {email}.")


@contextmanager
def _people(project: Path, stack: str | None) -> Iterator[tuple["People", str]]:
    """The pool, and the console's address."""
    from tidegate_cli.client.people import People

    with connect.to_stack(project, stack) as target:
        yield People(target), target.stack.outputs["ConsoleUrl"]


def _word(role: Role | None) -> str | None:
    return role and role.name.lower()
