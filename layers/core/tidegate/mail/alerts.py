"""The mail that tells a task's `email` addresses of a failed try."""

from html import escape
from pathlib import Path

from tidegate.mail.sending import send_email
from tidegate.sdk.configuration.options import airflow_home, given_option
from tidegate.sdk.context import Context
from tidegate.sdk.secrets.lookup import masked
from tidegate.sdk.templating import templates


def send_alert(context: Context) -> None:
    instance = context["ti"]
    error = masked(str(context.get("exception") or "")) or "It gave no reason."
    error_html = escape(error).replace("\n", "<br>")
    index = f"[{instance.map_index}]" if instance.map_index >= 0 else ""
    name = f"{instance.dag_id}.{instance.task_id}{index}"
    lines = [
        f"Try {instance.try_number} of task {escape(name)} has failed in run "
        f"{escape(instance.run_id)}.",
        "It will be tried again." if instance.state == "up_for_retry" else "That was its last.",
        f"<pre>{error_html}</pre>",
    ]
    if link := getattr(instance, "log_url", None):
        lines.append(f'<a href="{escape(link)}">Open the log</a>')
    context["exception_html"] = error_html
    context["try_number"], context["max_tries"] = instance.try_number, instance.max_tries
    # Teams' mail filters look for these first words.
    subject = f"Airflow alert: {name} {instance.run_id} [{instance.state}]"
    send_email(
        instance.task.email,
        _from_template("subject_template", context) or subject,
        _from_template("html_content_template", context) or "<br>\n".join(lines),
    )


def _from_template(option: str, context: Context) -> str | None:
    if not (path := given_option(f"email.{option}")):
        return None
    source = Path(airflow_home(), path).read_text(encoding="utf-8-sig")
    return masked(str(templates.render(source, context, context["ti"].task)))
