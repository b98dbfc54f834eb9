"""The ways that a message can leave, and which of them a project has."""

import smtplib
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

from tidegate.errors import Invalid, NotFound
from tidegate.sdk.configuration.conf import conf
from tidegate.sdk.configuration.options import given_option
from tidegate.sdk.secrets.connections import Connection

_IMPLICIT_TLS_PORT = 465


@dataclass(frozen=True, kw_only=True)
class Smtp:
    host: str
    port: int
    sender: str
    implicit_tls: bool
    starttls: bool
    verified: bool
    timeout: float
    login: str | None
    password: str | None = field(repr=False)

    def send(self, sender: str, recipients: Sequence[str], message: Message) -> None:
        context = ssl.create_default_context()
        if not self.verified:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        server = (
            smtplib.SMTP_SSL(self.host, self.port, timeout=self.timeout, context=context)
            if self.implicit_tls
            else smtplib.SMTP(self.host, self.port, timeout=self.timeout)
        )
        with server:
            if self.starttls and not self.implicit_tls:
                server.starttls(context=context)
            if self.login and self.password:
                server.login(self.login, self.password)
            server.sendmail(sender, recipients, message.as_string())


@dataclass(frozen=True)
class Ses:
    """With the worker's role, in the stack's region."""

    sender: str

    def send(self, sender: str, recipients: Sequence[str], message: Message) -> None:
        import boto3  # Slow to import, and seldom needed.

        boto3.client("ses").send_raw_email(
            Source=sender, Destinations=list(recipients), RawMessage={"Data": message.as_bytes()}
        )


def route(conn_id: str | None) -> Smtp | Ses | None:
    """SMTP if a server is named, else SES if a sender is."""
    sender = given_option("email.from_email")
    return _smtp(conn_id or conf.get("email", "email_conn_id")) or (Ses(sender) if sender else None)


def ses_route(sender: str | None) -> Ses:
    if sender := sender or given_option("email.from_email"):
        return Ses(sender)
    raise Invalid("SES needs a sender. Set from_email under [airflow.email] in tidegate.toml.")


def _smtp(conn_id: str) -> Smtp | None:
    """Airflow 2 has the server in its `[smtp]` section, and Airflow 3 in the connection."""
    try:
        connection = Connection.get(conn_id)
    except NotFound:
        connection = Connection()
    if not (host := connection.host or given_option("smtp.smtp_host")):
        return None
    extra = connection.extra_dejson
    port = connection.port or conf.getint("smtp", "smtp_port")
    return Smtp(
        host=host.strip(),
        port=port,
        sender=given_option("email.from_email")
        or extra.get("from_email")
        or conf.get("smtp", "smtp_mail_from"),
        implicit_tls=_unless(
            extra.get("disable_ssl"),
            port == _IMPLICIT_TLS_PORT or conf.getboolean("smtp", "smtp_ssl"),
        ),
        starttls=_unless(extra.get("disable_tls"), conf.getboolean("smtp", "smtp_starttls")),
        verified=extra.get("ssl_context", conf.get("email", "ssl_context")) != "none",
        timeout=float(extra.get("timeout") or conf.getint("smtp", "smtp_timeout")),
        login=connection.login or given_option("smtp.smtp_user"),
        password=connection.password or given_option("smtp.smtp_password"),
    )


def _unless(disabled: Any, usually: bool) -> bool:
    """The extras of a URI are all text."""
    return usually and str(disabled).lower() not in ("true", "1")
