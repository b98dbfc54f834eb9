"""The example files that are loaded and not run, by what they need."""

NEEDS = {
    "the internet": ("example_dag_decorator", "example_retry_policy", "tutorial_objectstorage"),
    "a package index": (
        "example_branch_operator",
        "example_branch_operator_decorator",
        "example_python_decorator",
        "example_python_operator",
        "tutorial_taskflow_api_virtualenv",
    ),
    "an Airflow after 3.3.2, in which it fails": ("example_task_state_store_async",),
    "Kubernetes": ("example_kubernetes_executor", "example_local_kubernetes_executor"),
    "a plugin inside Airflow's package": ("example_custom_weight", "example_workday_timetable"),
    "a person": (
        "example_hitl_operator",
        "example_hitl_request_input",
        "example_params_ui_tutorial",
    ),
    "another DAG's run or event": (
        "example_asset_sensor",
        "example_external_task_marker_dag",
        "example_external_task_parent_deferrable",
    ),
    "a disk that its tasks share": ("example_sensors",),
}
NOT_RUN = {name for names in NEEDS.values() for name in names}
