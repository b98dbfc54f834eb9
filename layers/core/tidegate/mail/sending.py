"""`send_email`, and the other functions of `airflow.utils.email` that send."""

import logging
from collections.abc import Iterable, Mapping
from email.message import Message
from typing import Any

from tidegate.mail.messages import Addresses, build_mime_message, get_email_address_list
from tidegate.mail.routes import Ses, Smtp, route, ses_route
from tidegate.sdk.configuration.conf import conf

NO_ROUTE = (
    "Store the SMTP connection smtp_default, or for SES set from_email under [airflow.email] in "
    "tidegate.toml."
)
_OWN_BACKEND = "airflow.utils.email.send_email_smtp"
_log = logging.getLogger("airflow.task")


def can_send(conn_id: str | None = None) -> bool:
    return conf.get("email", "email_backend") != _OWN_BACKEND or route(conn_id) is not None


def send_email(
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str] | None = None,
    dryrun: bool = False,
    cc: Addresses = None,
    bcc: Addresses = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str | None = None,
    custom_headers: Mapping[str, object] | None = None,
    **kwargs: Any,
) -> None:
    """Through the project's `email_backend`."""
    own = conf.get("email", "email_backend") == _OWN_BACKEND
    backend = send_email_smtp if own else conf.getimport("email", "email_backend")
    backend(
        ", ".join(get_email_address_list(to)),
        subject,
        html_content,
        files=files,
        dryrun=dryrun,
        cc=cc,
        bcc=bcc,
        mime_subtype=mime_subtype,
        mime_charset=mime_charset,
        conn_id=conn_id or conf.get("email", "email_conn_id"),
        custom_headers=custom_headers,
        **{"from_email": conf.get("email", "from_email", None)} | kwargs,
    )


def send_email_smtp(
    to: Addresses, subject: str, html_content: str, conn_id: str | None = None, **parts: Any
) -> None:
    _send(route(conn_id), to, subject, html_content, **parts)


def send_email_ses(
    to: Addresses, subject: str, html_content: str, conn_id: str | None = None, **parts: Any
) -> None:
    """Serves a project whose `email_backend` is the Amazon provider's, without that provider."""
    _send(ses_route(parts.get("from_email")), to, subject, html_content, **parts)


def send_mime_email(
    e_from: str,
    e_to: Addresses,
    mime_msg: Message,
    conn_id: str | None = None,
    dryrun: bool = False,
) -> None:
    if not dryrun:
        _deliver(route(conn_id), e_from, get_email_address_list(e_to), mime_msg)


def _send(
    way: Smtp | Ses | None,
    to: Addresses,
    subject: str,
    html_content: str,
    *,
    from_email: str | None = None,
    dryrun: bool = False,
    **parts: Any,
) -> None:
    sender = from_email or (way.sender if way else "")
    # The rest is meant for other backends.
    known = ("files", "cc", "bcc", "mime_subtype", "mime_charset", "custom_headers")
    given = {name: parts[name] for name in known if name in parts}
    message, recipients = build_mime_message(sender, to, subject, html_content, **given)
    if not dryrun:
        _deliver(way, sender, recipients, message)


def _deliver(way: Smtp | Ses | None, sender: str, recipients: list[str], message: Message) -> None:
    whom = ", ".join(recipients)
    if way is None:
        _log.warning("The mail %r to %s was not sent. %s", message["Subject"], whom, NO_ROUTE)
        return
    way.send(sender, recipients, message)
    _log.info("Sent the mail %r to %s", message["Subject"], whom)
