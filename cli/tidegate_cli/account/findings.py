"""What a check comes to, and how that is shown."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from botocore.exceptions import BotoCoreError, ClientError
from rich.text import Text

from tidegate.aws.watched_buckets import Forbidden
from tidegate.errors import TidegateError
from tidegate_cli.terminal import output

Status = Literal["ok", "warning", "failed", "not made"]

AWS_ERRORS = (BotoCoreError, ClientError)
_OTHER_CREDENTIALS = "Run this with credentials that may."
_COLOURS: dict[Status, str] = {"ok": "green", "warning": "yellow", "failed": "red", "not made": ""}


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str = ""
    status: Status
    detail: str
    remedy: str | None = None
    # A latency that the check measured.
    seconds: float | None = None

    def of(self, check: str) -> "Finding":
        return replace(self, check=check)


def ok(detail: str, seconds: float | None = None) -> Finding:
    return Finding(status="ok", detail=detail, seconds=seconds)


def warning(detail: str, remedy: str) -> Finding:
    return Finding(status="warning", detail=detail, remedy=remedy)


def failed(detail: str, remedy: str) -> Finding:
    return Finding(status="failed", detail=detail, remedy=remedy)


def not_made(detail: str, remedy: str | None = None) -> Finding:
    return Finding(status="not made", detail=detail, remedy=remedy)


def stopped_by(check: str, finding: Finding) -> list[Finding]:
    return [finding.of(check), not_made(f"They wait for the {check}.").of("the rest")]


def code_of(error: Exception) -> str:
    return error.response["Error"].get("Code", "") if isinstance(error, ClientError) else ""


def prevented_by(error: Exception) -> Finding:
    """An error of AWS's that a check does not expect says nothing of what it was to check."""
    if isinstance(error, Forbidden):
        return not_made("You may not read a watched bucket's settings.", _OTHER_CREDENTIALS)
    if isinstance(error, TidegateError):
        return failed(str(error), "Mend that, or look at the logs of the stack's functions.")
    if isinstance(error, ClientError) and code_of(error).startswith(
        ("AccessDenied", "Unauthorized", "Authorization", "403")
    ):
        call = error.operation_name
        return not_made(f"You may not call {call}.", _OTHER_CREDENTIALS)
    return not_made(str(error))


def made(check: str, look: Callable[[], Finding]) -> Finding:
    try:
        finding = look()
    except (*AWS_ERRORS, TidegateError) as error:
        finding = prevented_by(error)
    return finding.of(check)


def show(findings: Sequence[Finding], *, as_json: bool) -> None:
    if as_json:
        output.as_json({"checks": [asdict(finding) for finding in findings]})
        return
    timed = any(finding.seconds is not None for finding in findings)
    output.table(
        ("Check", "Result", *(["Latency"] if timed else []), "Found"),
        (
            (
                each.check,
                Text(each.status, _COLOURS[each.status]),
                *(["" if each.seconds is None else f"{each.seconds:.2f} s"] if timed else []),
                each.detail,
            )
            for each in findings
        ),
    )
    if remedies := [f"{each.check}: {each.remedy}" for each in findings if each.remedy]:
        output.result("\n".join(["", "What to do", *remedies]))
    counts = {status: sum(each.status == status for each in findings) for status in _COLOURS}
    summary = ", ".join(
        output.count(count, status) if status == "warning" else f"{count} {status}"
        for status, count in counts.items()
        if count
    )
    output.result(f"\n{summary}.", "red" if counts["failed"] else "green")


def any_failed(findings: Sequence[Finding]) -> bool:
    return any(each.status == "failed" for each in findings)
