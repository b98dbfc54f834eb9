"""The HTTP, Slack and SMTP providers."""

import json
from email import message_from_string

from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.operators.http import HttpOperator
from airflow.providers.http.sensors.http import HttpSensor
from airflow.providers.slack.notifications.slack import send_slack_notification
from airflow.providers.slack.operators.slack import SlackAPIPostOperator
from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.smtp.operators.smtp import EmailOperator
from airflow.sdk import DAG, task


def received(path):
    return HttpHook("GET", "web").run(path).json()


with DAG("http", default_args={"http_conn_id": "web"}):

    def next_page(response):
        return {"endpoint": "/pages/2"} if response.url.endswith("1") else None

    HttpSensor(task_id="poked", endpoint="/ready/poked", poke_interval=1)
    HttpSensor(task_id="deferred", endpoint="/ready/deferred", poke_interval=1, deferrable=True)
    HttpSensor(
        task_id="checked",
        endpoint="/empty",
        response_check=lambda response, task_instance: task_instance.task_id == "checked",
    )
    HttpOperator(task_id="post", endpoint="/{{ dag.dag_id }}", data="{{ task.task_id }}")
    HttpOperator(task_id="refused", method="GET", endpoint="/empty", response_check=lambda _: False)
    HttpOperator(task_id="missing", method="GET", endpoint="/ready/once", deferrable=True)
    HttpOperator(task_id="pages", method="GET", endpoint="/pages/1", pagination_function=next_page)


with DAG("messages", params={"team": "sales"}):

    @task(
        on_success_callback=[
            send_slack_notification(text="{{ ti.task_id }} is done", channel="#data"),
            SmtpNotifier(to="ops@example.com", subject="{{ dag.dag_id }}", html_content="Done"),
        ],
    )
    def works():
        pass

    @task(on_failure_callback=SmtpNotifier(to="default@example.com"))
    def breaks():
        raise ValueError("no rows")

    @task(trigger_rule="all_done")
    def told():
        posts = [json.loads(body) for body in received("/slack/chat.postMessage")]
        mail = {
            name: [
                str(message_from_string(text)["Subject"]).split(" - Run ID")[0]
                for text in received(f"/mail/{name}@example.com")
            ]
            for name in ("ops", "sales", "default")
        }
        return {"slack": sorted(post["text"] for post in posts), "mail": mail}

    [
        works(),
        breaks(),
        SlackAPIPostOperator(task_id="post", text="For {{ params.team }}", channel="#data"),
        SlackWebhookOperator(
            task_id="hook", slack_webhook_conn_id="slack_default", message="Hello"
        ),
        EmailOperator(
            task_id="mail",
            to="{{ params.team }}@example.com",
            subject="Figures for {{ params.team }}",
            html_content="<b>12</b>",
        ),
    ] >> told()
