"""`tidegate variables`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import Refused
from tidegate.sdk.secrets.lookup import Stored, looks_secret
from tidegate_cli.arguments import groups, options
from tidegate_cli.client import parameters
from tidegate_cli.display.imports import show_imported
from tidegate_cli.terminal import dates, inputs, output

app = groups.group("List, get, set, delete and import variables.")

Key = Annotated[str, typer.Argument(metavar="KEY")]


@app.command("list")
def list_variables(
    project: options.Project = Path(), stack: options.Stack = None, as_json: options.Json = False
) -> None:
    """List the variables, without their values."""
    with parameters.of_stack(project, stack, "variables") as stored:
        found = stored.listed()
    if as_json:
        output.as_json({"variables": found})
        return
    output.table(
        ("Variable", "Secret", "Changed (UTC)"),
        (
            (one["key"], "yes" if one["secret"] else "no", dates.show(one["updated_at"]))
            for one in found
        ),
        "There are no variables.",
    )


@app.command()
def get(
    key: Key,
    reveal: options.Reveal = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Print a variable's value."""
    with parameters.of_stack(project, stack, "variables") as stored:
        value, encrypted = stored.get(key)
    secret = encrypted or looks_secret(key, value)
    if secret and not reveal:
        # Stars in its place would end up in some script as the password.
        raise Refused(f"The variable {key!r} is a secret: add --reveal to print it.")
    if as_json:
        output.as_json({"key": key, "value": value, "secret": secret})
    else:
        print(value)


@app.command("set")
def set_variable(
    key: Key,
    value: Annotated[
        str | None, typer.Argument(metavar="[VALUE]", help="By default from standard input.")
    ] = None,
    secret: Annotated[
        bool, typer.Option("--secret", help="Encrypt it and mask it in logs, whatever its name.")
    ] = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Store a variable. One with a name such as `api_key` is a secret."""
    with parameters.of_stack(project, stack, "variables") as stored:
        value = inputs.value_or_piped(value, "Value")
        secret = stored.set(key, value, secret=secret or looks_secret(key, value))
    if as_json:
        output.as_json({"key": key, "secret": secret})
    else:
        output.result(f"Stored the variable {key}{' as a secret' if secret else ''}.")


@app.command()
def delete(
    key: Key,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Delete a variable."""
    with parameters.of_stack(project, stack, "variables") as stored:
        stored.delete(key)
    if as_json:
        output.as_json({"key": key})
    else:
        output.result(f"Deleted the variable {key}.")


@app.command("import")
def import_variables(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    overwrite: options.Overwrite = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Store what `airflow variables export` wrote."""
    from tidegate.loading.variables_file import exported_variables

    exported = exported_variables(inputs.file_or_piped(file), str(file))
    values = {key: Stored(text, looks_secret(key, text)) for key, text in exported.items()}
    with parameters.of_stack(project, stack, "variables") as stored:
        done = stored.set_all(values, overwrite=overwrite)
    show_imported(done, "variable", as_json)
