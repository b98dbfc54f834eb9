"""Mail about tasks and from them, to an SMTP server on loopback and to SES."""

import socketserver
import threading
from email import message_from_bytes, policy

import boto3
import pytest
from moto import mock_aws

from tests.support.projects import load
from tidegate.testing import run_dag

DAGS = """
from airflow import DAG
from airflow.decorators import task
from airflow.operators.email import EmailOperator
from airflow.utils.email import send_email

def fail():
    raise ValueError("no <rows>")

team = {"email": "a@example.com; b@example.com", "retries": 1, "retry_delay": 0}
with DAG("fails", default_args=team):
    task(fail)()
with DAG("fails_quietly", default_args=team | {"email_on_retry": False}):
    task(fail)()
with DAG("sends"):
    subject = "Café\\nBcc: x@example.com"
    task(lambda: send_email("a@example.com", subject, "Hi", bcc="c@example.com"), task_id="t")()
with DAG("reports"):
    EmailOperator(task_id="t", to="a@example.com", subject="{{ dag.dag_id }}", html_content="Hi")
"""


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        recipients = []
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"RCPT"):
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                body = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append((recipients, message_from_bytes(body, policy=policy.SMTP)))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/mail.py").write_text(DAGS, encoding="utf-8")
    return tmp_path


@pytest.fixture
def mails_of(project):
    with socketserver.TCPServer(("127.0.0.1", 0), Mailbox) as server:
        server.mails = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def run(dag_id):
            address = f"smtp://127.0.0.1:{server.server_address[1]}?disable_tls=true"
            run_dag(project, dag_id, connections={"smtp_default": address})
            return server.mails

        yield run
        server.shutdown()


def test_a_retry_and_a_failure_each_send_a_mail_with_the_error_as_text(mails_of):
    (recipients, retry), (_, failure) = mails_of("fails")

    assert recipients == ["a@example.com", "b@example.com"]
    assert retry["Subject"].endswith("[up_for_retry]")
    assert failure["Subject"].startswith("Airflow alert: fails.fail ")
    assert "no &lt;rows&gt;" in failure.get_body().get_content()


def test_email_on_retry_false_leaves_only_the_failure(mails_of):
    [(_, mail)] = mails_of("fails_quietly")
    assert mail["Subject"].endswith("[failed]")


def test_a_subject_stays_one_header_and_a_blind_copy_stays_hidden(mails_of):
    [(recipients, mail)] = mails_of("sends")

    assert recipients == ["a@example.com", "c@example.com"]
    assert (mail["Subject"], mail["Bcc"]) == ("Café Bcc: x@example.com", None)


def test_the_operator_renders_its_subject(mails_of):
    [(_, mail)] = mails_of("reports")
    assert mail["Subject"] == "reports"


def test_with_a_sender_and_no_server_mail_goes_through_ses(project):
    (project / "tidegate.toml").write_text('[airflow.email]\nfrom_email = "data@example.com"')
    with mock_aws():
        ses = boto3.client("ses")
        ses.verify_email_identity(EmailAddress="data@example.com")

        assert run_dag(project, "reports").state == "success"
        assert ses.get_send_quota()["SentLast24Hours"] >= 1


def test_with_neither_check_warns_and_only_the_operator_fails(project):
    assert any("no way to send mail" in each.message for each in load(project, {}).warnings)
    assert run_dag(project, "sends").state == "success"
    assert "smtp_default" in run_dag(project, "reports").task_errors["t"]
