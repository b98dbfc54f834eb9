"""The names that DAG files are written with."""

_EVERYTHING = ("tidegate", "tidegate:macros")
_ASSETS = (
    "tidegate:Asset AssetAlias AssetAll AssetAny AssetWatcher Dataset",
    "tidegate.sdk.assets.assets:AssetNameRef AssetUriRef BaseAsset",
)
_PARTITIONS = ("tidegate.partitions",)
_MAPPER_MODULES = (
    *("allowed_key", "base", "chain", "fixed_key", "identity"),
    *("product", "temporal", "wait_policy", "window"),
)
_DAG = ("tidegate:DAG dag",)
_DECORATORS = ("tidegate:dag task task_group setup teardown",)
_CHAINS = ("tidegate:chain chain_linear cross_downstream",)
_OPERATOR = ("tidegate:BaseOperator", *_CHAINS)
_CONTEXT = ("tidegate:Context get_current_context get_parsing_context",)
_LABELS = ("tidegate:Label EdgeModifier",)
_GROUPS = ("tidegate:TaskGroup",)
_PARAMS = ("tidegate:Param ParamsDict",)
_BRANCHES = ("tidegate:BaseBranchOperator BranchMixIn",)
_EXCEPTIONS = ("tidegate.sdk.exceptions",)
_TIMETABLES = ("tidegate.timetables",)
_TIMEZONE = ("tidegate.sdk.timezone",)
_MACROS = ("tidegate.sdk.templating.macros",)
_DEADLINES = ("tidegate.sdk.graph.deadlines",)
_HITL = "tidegate.operators.hitl"
_WEEK_DAY = ("tidegate.operators:WeekDay",)
# These serve for annotations.
_INSTANCE = ("tidegate.runtime.context.instance:TaskInstanceView",)
_INSTANCE_TABLE = ("tidegate.airflow_compat.absent.tables:TaskInstance",)
_RUN_TABLE = ("tidegate.airflow_compat.absent.tables:DagRun",)

_OPERATORS = {
    "bash": ("tidegate.operators:BashOperator",),
    "branch": _BRANCHES,
    "datetime": ("tidegate.operators:BranchDateTimeOperator",),
    "empty": ("tidegate.operators:EmptyOperator",),
    "latest_only": ("tidegate.operators:LatestOnlyOperator",),
    "python": (
        "tidegate.operators:PythonOperator BranchPythonOperator ShortCircuitOperator",
        "tidegate.operators:PythonVirtualenvOperator BranchPythonVirtualenvOperator",
        "tidegate.operators:ExternalPythonOperator BranchExternalPythonOperator",
        "tidegate:get_current_context",
    ),
    "trigger_dagrun": ("tidegate.operators:TriggerDagRunOperator",),
    "weekday": ("tidegate.operators:BranchDayOfWeekOperator",),
}
_OLD_OPERATOR_MODULES = {
    "bash_operator": "bash",
    "branch_operator": "branch",
    "dagrun_operator": "trigger_dagrun",
    "dummy": "empty",
    "dummy_operator": "empty",
    "latest_only_operator": "latest_only",
    "python_operator": "python",
}

_BASE_SENSOR = ("tidegate.sensors:BaseSensorOperator PokeReturnValue",)
_S3_SENSOR = ("tidegate.sensors:S3KeySensor",)
_SENSORS = {
    "bash": ("tidegate.sensors:BashSensor",),
    "date_time": ("tidegate.sensors:DateTimeSensor DateTimeSensorAsync",),
    "external_task": ("tidegate.sensors:ExternalTaskSensor ExternalTaskMarker",),
    "filesystem": ("tidegate.sensors:FileSensor",),
    "python": ("tidegate.sensors:PythonSensor", *_BASE_SENSOR),
    "time": ("tidegate.sensors:TimeSensor TimeSensorAsync",),
    "time_delta": ("tidegate.sensors:TimeDeltaSensor TimeDeltaSensorAsync WaitSensor",),
    "weekday": ("tidegate.sensors:DayOfWeekSensor",),
}
_OLD_SENSOR_MODULES = {
    "date_time_sensor": "date_time",
    "external_task_sensor": "external_task",
    "time_delta_sensor": "time_delta",
    "time_sensor": "time",
}
_TRIGGERS = {
    "external_task": ("tidegate.triggers.runs:DagStateTrigger WorkflowTrigger",),
    "file": (
        "tidegate.triggers.files:FileTrigger",
        "tidegate.triggers.flag_files:DirectoryFileDeleteTrigger FileDeleteTrigger",
    ),
    "temporal": ("tidegate.triggers:DateTimeTrigger TimeDeltaTrigger",),
}

MODULES: dict[str, tuple[str, ...]] = {
    **{f"airflow.providers.standard.sensors.{name}": ours for name, ours in _SENSORS.items()},
    **{f"airflow.sensors.{name}": ours for name, ours in _SENSORS.items()},
    **{f"airflow.sensors.{old}": _SENSORS[new] for old, new in _OLD_SENSOR_MODULES.items()},
    **{f"airflow.providers.standard.triggers.{name}": ours for name, ours in _TRIGGERS.items()},
    **{f"airflow.triggers.{name}": ours for name, ours in _TRIGGERS.items()},
    **{f"airflow.providers.standard.operators.{name}": ours for name, ours in _OPERATORS.items()},
    **{f"airflow.operators.{name}": ours for name, ours in _OPERATORS.items()},
    **{f"airflow.operators.{old}": _OPERATORS[new] for old, new in _OLD_OPERATOR_MODULES.items()},
    **{f"airflow.partition_mappers.{name}": _PARTITIONS for name in _MAPPER_MODULES},
    **{
        f"airflow.sdk.definitions.partition_mappers.{name}": _PARTITIONS for name in _MAPPER_MODULES
    },
    "airflow": ("tidegate:DAG Asset Dataset XComArg",),
    "airflow.datasets": _ASSETS,
    "airflow.datasets.metadata": ("tidegate:Metadata",),
    "airflow.decorators": _DECORATORS,
    "airflow.exceptions": _EXCEPTIONS,
    "airflow.hooks.base": ("tidegate:BaseHook",),
    "airflow.hooks.base_hook": ("tidegate:BaseHook",),
    "airflow.macros": _MACROS,
    "airflow.models": (
        "tidegate:DAG BaseOperator Connection Param SkipMixin Variable",
        *_INSTANCE_TABLE,
        *_RUN_TABLE,
    ),
    "airflow.models.baseoperator": _OPERATOR,
    "airflow.models.connection": ("tidegate:Connection",),
    "airflow.models.dag": _DAG,
    "airflow.models.dagrun": _RUN_TABLE,
    "airflow.models.param": _PARAMS,
    "airflow.models.skipmixin": ("tidegate:SkipMixin",),
    "airflow.models.taskinstance": _INSTANCE_TABLE,
    "airflow.models.variable": ("tidegate:Variable",),
    "airflow.models.xcom_arg": ("tidegate:XComArg",),
    "airflow.notifications.basenotifier": ("tidegate:BaseNotifier",),
    "airflow.plugins_manager": ("tidegate.sdk.home.plugins",),
    "airflow.providers.amazon.aws.triggers.sqs": ("tidegate.triggers:SqsSensorTrigger",),
    "airflow.providers.amazon.aws.sensors.s3": _S3_SENSOR,
    "airflow.providers.amazon.aws.sensors.s3_key": _S3_SENSOR,
    "airflow.providers.amazon.aws.triggers.s3": ("tidegate.triggers:S3KeyTrigger",),
    "airflow.providers.common.compat.sdk": (*_EVERYTHING, *_EXCEPTIONS, *_INSTANCE),
    "airflow.providers.common.compat.sdk.timezone": _TIMEZONE,
    "airflow.providers.common.messaging.triggers.msg_queue": (
        "tidegate.triggers:MessageQueueTrigger",
    ),
    "airflow.providers.http.sensors.http": ("tidegate.sensors:HttpSensor",),
    "airflow.providers.standard.exceptions": (
        f"{_HITL}:HITLRejectException HITLTimeoutError HITLTriggerEventError",
    ),
    "airflow.providers.standard.operators.hitl": (_HITL,),
    "airflow.providers.standard.triggers.hitl": (f"{_HITL}:HITLTriggerEventSuccessPayload",),
    "airflow.providers.standard.utils.hitl": (f"{_HITL}:InputResponse",),
    "airflow.providers.standard.utils.skipmixin": ("tidegate:SkipMixin",),
    "airflow.providers.standard.utils.weekday": _WEEK_DAY,
    "airflow.sdk": (*_EVERYTHING, *_INSTANCE),
    "airflow.sdk.bases.branch": _BRANCHES,
    "airflow.sdk.bases.hook": ("tidegate:BaseHook",),
    "airflow.sdk.bases.notifier": ("tidegate:BaseNotifier",),
    "airflow.sdk.bases.operator": _OPERATOR,
    "airflow.sdk.bases.sensor": _BASE_SENSOR,
    "airflow.sdk.bases.skipmixin": ("tidegate:SkipMixin",),
    "airflow.sdk.definitions.asset": _ASSETS,
    "airflow.sdk.definitions.asset.decorators": ("tidegate:asset",),
    "airflow.sdk.definitions.asset.metadata": ("tidegate:Metadata",),
    "airflow.sdk.definitions.callback": _DEADLINES,
    "airflow.sdk.definitions.connection": ("tidegate:Connection",),
    "airflow.sdk.definitions.context": _CONTEXT,
    "airflow.sdk.definitions.dag": _DAG,
    "airflow.sdk.definitions.deadline": _DEADLINES,
    "airflow.sdk.definitions.decorators": _DECORATORS,
    "airflow.sdk.definitions.edges": _LABELS,
    "airflow.sdk.definitions.param": _PARAMS,
    "airflow.sdk.definitions.retry_policy": (
        "tidegate:ExceptionRetryPolicy RetryAction RetryDecision RetryPolicy RetryRule",
    ),
    "airflow.sdk.definitions.taskgroup": _GROUPS,
    "airflow.sdk.definitions.template": ("tidegate:literal",),
    "airflow.sdk.definitions.variable": ("tidegate:Variable",),
    "airflow.sdk.definitions.xcom_arg": ("tidegate:XComArg",),
    "airflow.sdk.exceptions": _EXCEPTIONS,
    "airflow.sdk.execution_time.hitl": (f"{_HITL}:HITLUser",),
    "airflow.sdk.execution_time.macros": _MACROS,
    "airflow.sdk.plugins_manager": ("tidegate.sdk.home.plugins",),
    "airflow.sdk.timezone": _TIMEZONE,
    "airflow.sensors.base": _BASE_SENSOR,
    "airflow.sensors.base_sensor_operator": _BASE_SENSOR,
    "airflow.task.trigger_rule": ("tidegate:TriggerRule",),
    "airflow.task.weight_rule": ("tidegate:WeightRule",),
    "airflow.timetables.assets": _TIMETABLES,
    "airflow.timetables.base": _TIMETABLES,
    "airflow.timetables.datasets": _TIMETABLES,
    "airflow.timetables.events": _TIMETABLES,
    "airflow.timetables.interval": _TIMETABLES,
    "airflow.timetables.simple": _TIMETABLES,
    "airflow.timetables.trigger": _TIMETABLES,
    "airflow.triggers.base": ("tidegate.triggers.base",),
    "airflow.utils.context": ("tidegate:Context",),
    "airflow.utils.dag_parsing_context": ("tidegate:get_parsing_context",),
    "airflow.utils.dates": ("tidegate.sdk.timezone:days_ago",),
    "airflow.utils.edgemodifier": _LABELS,
    "airflow.utils.helpers": _CHAINS,
    "airflow.utils.state": ("tidegate.sdk.states:DagRunState State TaskInstanceState",),
    "airflow.utils.task_group": _GROUPS,
    "airflow.utils.template": ("tidegate:literal",),
    "airflow.utils.timezone": _TIMEZONE,
    "airflow.utils.trigger_rule": ("tidegate:TriggerRule",),
    "airflow.utils.types": ("tidegate.sdk.states:DagRunType",),
    "airflow.utils.weekday": _WEEK_DAY,
    "airflow.utils.weight_rule": ("tidegate:WeightRule",),
}
