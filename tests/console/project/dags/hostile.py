"""Markup wherever a DAG's author can put text."""

from airflow.sdk import DAG, Asset, task

MARKUP = '<img src="/injected" onerror="alert(1)"><b class="injected">x</b>'

odd = Asset(MARKUP, uri="s3://lake/odd", extra={MARKUP: MARKUP})

with DAG(
    "hostile",
    schedule=odd,
    dag_display_name=MARKUP,
    description=MARKUP,
    doc_md=MARKUP,
    tags=[MARKUP],
    params={MARKUP: MARKUP},
):

    @task(task_id="constructor", task_display_name=MARKUP)
    def shout():
        print(MARKUP)
        raise ValueError(MARKUP)

    shout() >> task(lambda: None, task_id="__proto__")()
