"""The form in which expected.json holds a task instance."""

# These return what differs from run to run, such as an id, or what JSON has no type for.
UNSTEADY = {
    "aws_jobs": {"glue", "query"},
    "aws_machines": {"ec2", "emr", "only", "steps"},
    "files": {"ftp", "sftp"},
    "sql_values": {"read"},
}


def name_of(task_id, map_index):
    return task_id if map_index < 0 else f"{task_id}[{map_index}]"


def entry(dag_id, task_id, state, returned):
    if task_id in UNSTEADY.get(dag_id, ()) and returned is not None:
        returned = "something"
    return {"state": state, "returned": plain(returned)}


def plain(value):
    """Airflow and Tidegate each store a tuple with a tag of their own."""
    if isinstance(value, dict) and value.get("__type__") == "tuple":
        return plain(value["value"])
    if isinstance(value, dict) and value.get("__classname__") == "builtins.tuple":
        return plain(value["__data__"])
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value
