"""The list of commands."""

import typer

from tidegate_cli.commands import check, demo, dev, upload

app = typer.Typer(
    name="tidegate",
    help="Airflow 3's data-aware scheduling, serverless on AWS.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(check.check)
app.command()(dev.dev)
app.command()(upload.upload)
