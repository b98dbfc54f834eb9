"""Turns a drawn graph into a DAG, with Airflow's names, on either engine."""

from collections.abc import Sequence
from itertools import groupby

from airflow.sdk import DAG, task, task_group
from airflow.sdk.exceptions import AirflowSkipException


def plain(value):
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [plain(each) for each in value]
    return value


def listed(value):
    """Of a mapped group's results, Airflow 3.3.2 gives one by itself, and none as None."""
    return [] if value is None else value if isinstance(value, list) else [value]


def body(name, spec):
    def act(x=None, y=None, taken=None, ti=None):
        turn = ti.map_index % len(spec["does"])
        if {"over", "group", "takes"} & spec.keys():
            ti.xcom_push("given", [plain(x), plain(y), listed(plain(taken))])
        match spec["does"][turn], spec["kind"]:
            case "fail", _:
                raise ValueError("failing on purpose")
            case "skip", _:
                raise AirflowSkipException
            case _, "branch":
                return spec["follows"][turn]
            case _, "short_circuit":
                return spec["goes_on"][turn]
            case "return_none", _:
                return None
        if "returns" in spec:
            return [f"{name}.{n}" for n in range(spec["returns"])]
        return f"{name}[{ti.map_index}]"

    return act


def arguments(over, made):
    way, *parts = over
    lists = [made[part] if isinstance(part, str) else list(range(part)) for part in parts]
    if way in ("zip", "concat"):
        return {"x": getattr(lists[0], way)(lists[1])}
    return dict(zip("xy", lists, strict=False))


def add_task(name, spec, made, **given):
    options = {"task_id": name, "priority_weight": spec["priority"], "weight_rule": "absolute"}
    if spec["rule"]:
        options["trigger_rule"] = spec["rule"]
    if spec["kind"] == "short_circuit":
        options["ignore_downstream_trigger_rules"] = spec["ignores_rules"]
    decorate = {"branch": task.branch, "short_circuit": task.short_circuit}.get(spec["kind"], task)
    decorated = decorate(body(name, spec), **options)
    if "over" in spec:
        made[name] = decorated.expand(**arguments(spec["over"], made))
    else:
        made[name] = decorated(**given, taken=made.get(spec.get("takes")))
    if spec["kind"] == "setup":
        made[name].as_setup()
    if spec["kind"] == "teardown":
        made[name].as_teardown(on_failure_fail_dagrun=spec["fails_run"])
    for upstream in spec["upstream"]:
        made[upstream] >> made[name]


def adding(members, made):
    def add_members(x=None, y=None):
        for name, spec in members.items():
            add_task(name, spec, made, x=x, y=y)

    return add_members


def build(graph, max_active_tasks=1):
    made = {}
    with DAG(graph["dag_id"], schedule=None, max_active_tasks=max_active_tasks) as dag:
        for group, members in groupby(graph["tasks"].items(), lambda item: item[1].get("group")):
            add_members = adding(dict(members), made)
            if group:
                grouped = task_group(group_id=group, prefix_group_id=False)(add_members)
                grouped.expand(**arguments(graph["groups"][group], made))
            else:
                add_members()
    return dag
