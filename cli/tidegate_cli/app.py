"""The list of commands."""

import typer

from tidegate_cli.commands import (
    assets,
    backfill,
    check,
    connections,
    dags,
    demo,
    dev,
    doctor,
    events,
    init,
    logs,
    next_runs,
    questions,
    run,
    runs,
    signal,
    ui,
    upload,
    users,
    variables,
    verify,
    why,
    worker,
)

app = typer.Typer(
    name="tidegate",
    help="Airflow 3's data-aware scheduling, serverless on AWS.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init.init)
app.command()(demo.demo)
app.command()(check.check)
app.command()(dev.dev)
app.command()(doctor.doctor)
app.command()(verify.verify)
app.command()(ui.ui)
app.command()(run.run)
app.command("next")(next_runs.next_runs)
app.command()(logs.logs)
app.command()(why.why)
app.command()(upload.upload)
app.command()(worker.worker)
app.command()(signal.signal)
app.add_typer(dags.app, name="dags")
app.add_typer(runs.app, name="runs")
app.add_typer(questions.app, name="questions")
app.add_typer(backfill.app, name="backfill")
app.add_typer(assets.app, name="assets")
app.add_typer(events.app, name="events")
app.add_typer(variables.app, name="variables")
app.add_typer(connections.app, name="connections")
app.add_typer(users.app, name="users")

command = typer.main.get_command(app)
