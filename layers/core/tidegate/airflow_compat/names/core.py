"""The part of Airflow's core that provider packages import."""

_CORE = "tidegate.airflow_compat.core"
_VERSION = "tidegate.airflow_compat.version"


def _helpers(names: str) -> tuple[str, ...]:
    return (f"{_CORE}.helpers:{names}",)


def _running(names: str) -> tuple[str, ...]:
    return (f"{_CORE}.running:{names}",)


_CONTEXT_VARIABLES = _running("AIRFLOW_VAR_NAME_FORMAT_MAPPING context_to_airflow_vars")
_DECORATORS = (
    "tidegate.decorators.custom:DecoratedOperator KeywordParameters TaskDecorator determine_kwargs "
    "get_unique_task_id is_async_callable task_decorator_factory",
    "tidegate.sdk.graph.mapped:DecoratedMappedOperator=MappedOperator",
)
_EXCEPTIONS = (f"{_CORE}.exceptions",)
_INSTANCE_KEY = ("tidegate.sdk.graph.links:TaskInstanceKey",)
_LINEAGE = (
    f"{_CORE}.inert:HookLineage HookLineageCollector NoOpCollector=HookLineageCollector "
    "get_hook_lineage_collector",
)
_LINK = ("tidegate.sdk.graph.links:BaseOperatorLink",)
_LOGGING = ("tidegate.sdk.logs:LoggingMixin",)
_MAPPED = ("tidegate.sdk.graph.mapped:MappedOperator OperatorPartial=PartialOperator",)
_MASKING = ("tidegate.sdk.secrets.lookup:mask_secret", *_running("redact"))
_MODULE_LOADING = _helpers("import_string iter_namespace qualname")
_PATH = ("tidegate.sdk.storage.path:ObjectStoragePath",)
_SECRETS = (f"{_CORE}.secrets:BaseSecretsBackend",)
_RESUMABLE = ("tidegate.sdk.state:ResumableJobMixin",)
_NEVER_EXPIRE = ("tidegate.sdk.state:NEVER_EXPIRE",)
_STATS = (f"{_CORE}.inert:Stats",)
_STORES = ("tidegate.sdk.storage.stores:ObjectStore attach get_fs has_fs",)
_UNSET = ("tidegate.sdk.params:NOTSET ArgNotSet=Unset",)
_XCOM = (
    *_running("XCom BaseXCom=XCom"),
    "tidegate.sdk.graph.xcom_arg:XCOM_RETURN_KEY=RETURN_KEY",
)

MODULES: dict[str, tuple[str, ...]] = {
    "airflow": (f"{_VERSION}:__version__=VERSION",),
    "airflow.api_fastapi.auth.managers.models.resource_details": (
        f"{_CORE}.inert:AssetDetails AssetAliasDetails=AssetDetails",
    ),
    "airflow.decorators.base": _DECORATORS,
    "airflow.exceptions": _EXCEPTIONS,
    "airflow.io": _STORES,
    "airflow.io.path": _PATH,
    "airflow.io.store": _STORES,
    "airflow.lineage.hook": _LINEAGE,
    "airflow.models": (*_LINK, *_MAPPED, *_XCOM),
    "airflow.models.asset": (f"{_CORE}.inert:expand_alias_to_assets",),
    "airflow.models.baseoperator": _LINK,
    "airflow.models.baseoperatorlink": _LINK,
    "airflow.models.mappedoperator": _MAPPED,
    "airflow.models.taskinstance": _INSTANCE_KEY,
    "airflow.models.taskinstancekey": _INSTANCE_KEY,
    "airflow.models.xcom": _XCOM,
    # For a project that has no provider, and so not the compat provider either.
    "airflow.providers.common.compat.sdk": (
        *(*_DECORATORS, *_EXCEPTIONS, *_INSTANCE_KEY, *_LINK),
        *(*_MASKING, *_PATH, *_RESUMABLE, *_STATS, *_XCOM),
    ),
    "airflow.providers.standard.exceptions": (
        f"{_CORE}.exceptions:DuplicateStateError ExternalDagFailedError ExternalTaskFailedError "
        "ExternalTaskGroupFailedError",
    ),
    "airflow.providers.standard.utils.python_virtualenv": (f"{_CORE}.scripts:write_python_script",),
    "airflow.providers.standard.operators.python": (f"{_CORE}.scripts:_SERIALIZERS=SERIALIZERS",),
    "airflow.providers_manager": (f"{_CORE}.providers_manager:HookInfo ProvidersManager",),
    "airflow.sdk": (
        f"{_VERSION}:__version__=SDK_VERSION",
        *_LINK,
        *_PATH,
        *_RESUMABLE,
        *_NEVER_EXPIRE,
    ),
    "airflow.sdk._shared.module_loading": _MODULE_LOADING,
    "airflow.sdk._shared.secrets_masker": _MASKING,
    "airflow.sdk.bases.decorator": _DECORATORS,
    "airflow.sdk.bases.operator": ("tidegate.operators.asynchronous:BaseAsyncOperator",),
    "airflow.sdk.bases.operatorlink": _LINK,
    "airflow.sdk.bases.resumablejobmixin": _RESUMABLE,
    "airflow.sdk.bases.sensor": _helpers("poke_mode_only"),
    "airflow.sdk.bases.xcom": _XCOM,
    "airflow.sdk.definitions._internal.logging_mixin": _LOGGING,
    "airflow.sdk.definitions._internal.templater": ("tidegate.sdk.templating.templater:Templater",),
    "airflow.sdk.definitions._internal.types": (
        *_UNSET,
        *_helpers("SET_DURING_EXECUTION is_arg_set"),
    ),
    "airflow.sdk.definitions.context": _running("context_merge"),
    "airflow.sdk.definitions.mappedoperator": _MAPPED,
    "airflow.sdk.exceptions": _EXCEPTIONS,
    "airflow.sdk.execution_time.context": (*_CONTEXT_VARIABLES, *_NEVER_EXPIRE),
    "airflow.sdk.execution_time.secrets_masker": _MASKING,
    "airflow.sdk.execution_time.task_runner": (
        "tidegate.runtime.context.instance:RuntimeTaskInstance=TaskInstanceView",
    ),
    "airflow.sdk.execution_time.timeout": _running("timeout"),
    "airflow.sdk.execution_time.xcom": _XCOM,
    "airflow.sdk.io": (*_PATH, *_STORES),
    "airflow.sdk.io.path": _PATH,
    "airflow.sdk.io.store": _STORES,
    "airflow.sdk.lineage": _LINEAGE,
    "airflow.sdk.log": _MASKING,
    "airflow.sdk.module_loading": _MODULE_LOADING,
    "airflow.sdk.observability.stats": _STATS,
    "airflow.sdk.providers_manager_runtime": (
        f"{_CORE}.providers_manager:ProvidersManagerTaskRuntime=ProvidersManager",
    ),
    "airflow.sdk.types": _INSTANCE_KEY,
    "airflow.secrets": _SECRETS,
    "airflow.secrets.base_secrets": _SECRETS,
    "airflow.sensors.base": _helpers("poke_mode_only"),
    "airflow.stats": _STATS,
    "airflow.utils.context": (
        *_running("context_merge"),
        f"{_CORE}.exceptions:AirflowContextDeprecationWarning",
    ),
    "airflow.utils.deprecation_tools": _helpers("add_deprecated_classes"),
    "airflow.utils.hashlib_wrapper": _helpers("md5"),
    "airflow.utils.helpers": _helpers(
        "as_flattened_list at_most_one chunks convert_camel_to_snake exactly_one is_container "
        "merge_dicts prune_dict validate_key"
    ),
    "airflow.utils.json": ("tidegate.runtime.context.json_classes:XComDecoder XComEncoder",),
    "airflow.utils.log.logging_mixin": _LOGGING,
    "airflow.utils.log.secrets_masker": _MASKING,
    "airflow.utils.module_loading": _MODULE_LOADING,
    "airflow.utils.operator_helpers": (
        *_CONTEXT_VARIABLES,
        "tidegate.decorators.custom:KeywordParameters determine_kwargs make_kwargs_callable",
    ),
    "airflow.utils.platform": _helpers("getuser"),
    "airflow.utils.process_utils": _helpers("execute_in_subprocess patch_environ"),
    "airflow.utils.strings": _helpers("get_random_string to_boolean"),
    "airflow.utils.timeout": _running("timeout"),
    "airflow.utils.types": _UNSET,
    "airflow.utils.xcom": _XCOM,
    # PyYAML comes with any provider.
    "airflow.utils.yaml": (
        "yaml:FullLoader SafeDumper SafeLoader YAMLError dump load safe_dump safe_load "
        "safe_load_all",
    ),
    "airflow.version": (f"{_VERSION}:version=VERSION",),
}
