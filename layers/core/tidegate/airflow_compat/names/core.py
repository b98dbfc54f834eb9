"""The part of Airflow's core that provider packages import."""

MODULES: dict[str, tuple[str, ...]] = {
    "airflow": ("tidegate.airflow_compat.version:__version__=VERSION",),
    "airflow.version": ("tidegate.airflow_compat.version:version=VERSION",),
}
