"""Builds a message. The functions have the names and arguments of `airflow.utils.email`."""

import re
from collections.abc import Iterable, Mapping
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import SMTP
from email.utils import formatdate, getaddresses
from pathlib import Path

from tidegate.errors import Invalid

Addresses = str | Iterable[str] | None


def get_email_address_list(addresses: Addresses) -> list[str]:
    """Commas or semicolons part the addresses of a text, except in a quoted name."""
    texts = [addresses] if isinstance(addresses, str) else addresses or ()
    if not isinstance(texts, Iterable) or not all(isinstance(each, str) for each in texts):
        raise Invalid(f"Give mail addresses as text or a list of texts, not {addresses!r}.")
    parts = (part for text in texts for part in re.findall(r'(?:"[^"]*"|[^,;\r\n])+', text))
    return [part.strip() for part in parts if part.strip()]


def build_mime_message(
    mail_from: str | None,
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str] | None = None,
    cc: Addresses = None,
    bcc: Addresses = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: Mapping[str, object] | None = None,
) -> tuple[MIMEMultipart, list[str]]:
    """The message, and everyone whom it goes to."""
    named, copied, hidden = map(get_email_address_list, (to, cc, bcc))
    message = MIMEMultipart(mime_subtype, policy=SMTP)
    headers = {
        "Subject": subject,
        "From": mail_from,
        "To": ", ".join(named),
        "Cc": ", ".join(copied),
        "Date": formatdate(),
        **(custom_headers or {}),
    }
    for name, value in headers.items():
        if value:
            # A line break would start another header.
            message[name] = " ".join(str(value).splitlines()).strip()
    message.attach(MIMEText(html_content, "html", mime_charset, policy=SMTP))
    for path in map(Path, files or ()):
        attachment = MIMEApplication(path.read_bytes(), policy=SMTP)
        attachment.add_header("Content-Disposition", "attachment", filename=path.name)
        attachment["Content-ID"] = f"<{path.name}>"
        message.attach(attachment)
    return message, [address for _, address in getaddresses([*named, *copied, *hidden])]
