"""Airflow's configuration and mail, and what only Airflow 2 has.

Its other paths to the same things, the deprecated ones too, come from the survey.
"""

_CONF = "tidegate.sdk.configuration.conf"
_CONFIGURATION = (
    f"{_CONF}:conf AirflowConfigParser AIRFLOW_HOME get_airflow_home",
    f"{_CONF}:get getboolean getfloat getint getsection has_option as_dict",
    "tidegate.sdk.exceptions:AirflowConfigException",
)
_HELPERS = "tidegate.airflow_compat.airflow2.helpers"
_SESSIONS = "tidegate.airflow_compat.absent.sessions"
_BUILDING = "tidegate.airflow_compat.airflow2.building"
_HOOKS = "tidegate.airflow_compat.core.hooks"

MODULES: dict[str, tuple[str, ...]] = {
    "airflow": ("tidegate.sdk.exceptions:AirflowException",),
    "airflow.compat.functools": ("functools:cache cached_property",),
    "airflow.configuration": _CONFIGURATION,
    "airflow.decorators": (
        f"{_BUILDING}:bash_task branch_task external_python_task python_task sensor_task "
        "short_circuit_task virtualenv_task",
    ),
    "airflow.decorators.python": (
        "tidegate.decorators.task:_PythonDecoratedOperator=DecoratedOperator",
    ),
    "airflow.hooks.filesystem": (f"{_HOOKS}:FSHook",),
    "airflow.hooks.subprocess": (f"{_HOOKS}:SubprocessHook SubprocessResult",),
    "airflow.kubernetes.kube_client": (
        "airflow.providers.cncf.kubernetes.kube_client:get_kube_client",
    ),
    "airflow.lineage.entities": ("tidegate.airflow_compat.airflow2.lineage",),
    "airflow.macros": ("dateutil:dateutil=",),
    "airflow.models.abstractoperator": (
        f"{_BUILDING}:DEFAULT_OWNER DEFAULT_QUEUE DEFAULT_RETRIES DEFAULT_RETRY_DELAY "
        "DEFAULT_TASK_EXECUTION_TIMEOUT DEFAULT_TRIGGER_RULE DEFAULT_WEIGHT_RULE",
        "tidegate:AbstractOperator=BaseOperator",
    ),
    "airflow.models.baseoperator": ("abc:BaseOperatorMeta=ABCMeta",),
    "airflow.models.dag": (f"{_BUILDING}:DagContext",),
    "airflow.models.operator": ("tidegate:Operator=BaseOperator",),
    "airflow.models.param": ("tidegate.sdk.graph.xcom_arg:DagParam",),
    "airflow.models.taskmixin": (
        "tidegate.sdk.graph.dependencies:DAGNode=Node DependencyMixin=Node TaskMixin=Node",
    ),
    "airflow.models.xcom_arg": ("tidegate:PlainXComArg=XComArg",),
    "airflow.operators.email": ("tidegate.operators.email:EmailOperator",),
    "airflow.operators.python": ("tidegate:task",),
    "airflow.operators.subdag": ("tidegate.airflow_compat.absent.subdag:SubDagOperator",),
    "airflow.operators.trigger_dagrun": (f"{_BUILDING}:TriggerDagRunLink",),
    "airflow.providers.amazon.aws.utils.emailer": (
        "tidegate.mail.sending:send_email=send_email_ses",
    ),
    "airflow.providers.common.compat.sdk": (f"{_CONF}:conf",),
    "airflow.providers.standard.operators.trigger_dagrun": (f"{_BUILDING}:TriggerDagRunLink",),
    "airflow.sdk": (f"{_CONF}:conf",),
    "airflow.sdk.configuration": _CONFIGURATION,
    "airflow.sensors.external_task": (
        f"{_BUILDING}:ExternalDagLink ExternalTaskSensorLink=ExternalDagLink",
    ),
    "airflow.settings": (
        f"{_CONF}:conf AIRFLOW_HOME DAGS_FOLDER PLUGINS_FOLDER TIMEZONE",
        f"{_HELPERS}:pod_mutation_hook=unchanged",
        f"{_SESSIONS}:Session",
        f"{_HELPERS}:WEB_COLORS",
        "json:json=",
        "logging:LOGGING_LEVEL=INFO",
    ),
    "airflow.timetables._cron": ("tidegate.timetables.periodic:CronMixin=CronTicks",),
    "airflow.typing_compat": (
        "typing:Literal ParamSpec Protocol Self TypeAlias TypeGuard TypedDict Unpack assert_never "
        "runtime_checkable",
    ),
    "airflow.utils.dag_cycle_tester": (f"{_BUILDING}:check_cycle test_cycle=check_cycle",),
    "airflow.utils.dates": (
        f"{_HELPERS}:date_range parse_execution_date",
        "tidegate.timetables.cron:cron_presets=PRESETS",
    ),
    "airflow.utils.db": (f"{_SESSIONS}:NEW_SESSION create_session provide_session",),
    "airflow.utils.decorators": (f"{_HELPERS}:apply_defaults=unchanged",),
    "airflow.utils.email": (
        "tidegate.mail.messages:build_mime_message get_email_address_list",
        "tidegate.mail.sending:send_email send_email_smtp send_mime_email",
    ),
    "airflow.utils.file": ("tempfile:TemporaryDirectory", f"{_HELPERS}:mkdirs"),
    "airflow.utils.helpers": (
        f"{_HELPERS}:as_tuple parse_template_string partition render_template_to_string",
    ),
    "airflow.utils.json": (f"{_HELPERS}:WebEncoder",),
    "airflow.utils.net": ("socket:get_hostname=getfqdn getfqdn",),
    "airflow.utils.providers_configuration_loader": (
        f"{_HELPERS}:providers_configuration_loaded=unchanged",
    ),
    "airflow.utils.python_virtualenv": (
        "tidegate.airflow_compat.core.scripts:write_python_script",
    ),
    "airflow.utils.session": (f"{_SESSIONS}:NEW_SESSION create_session provide_session",),
    "airflow.utils.task_group": (f"{_BUILDING}:TaskGroupContext",),
    "airflow.utils.timezone": (f"{_HELPERS}:utc_epoch", "pendulum:parse_timezone=timezone"),
}
