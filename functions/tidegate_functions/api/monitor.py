"""The API's version, and the stack's health."""

from pydantic import BaseModel

from tidegate.control.views.health import scheduler_keeps_up
from tidegate_functions.api.routing import Router

router = Router()

# The Airflow whose API this is. Clients choose their routes by it.
AIRFLOW_VERSION = "3.3.2"


class Version(BaseModel):
    version: str = AIRFLOW_VERSION
    git_version: None = None


class DatabaseHealth(BaseModel):
    status: str


class SchedulerHealth(BaseModel):
    status: str
    latest_scheduler_heartbeat: None = None


class TriggererHealth(BaseModel):
    status: None = None
    latest_triggerer_heartbeat: None = None


class Health(BaseModel):
    metadatabase: DatabaseHealth
    scheduler: SchedulerHealth
    triggerer: TriggererHealth = TriggererHealth()


@router.get("/version", summary="The version of Airflow's API that is served")
def get_version() -> Version:
    return Version()


@router.get("/monitor/health", summary="Whether the table answers and the scheduler keeps up")
def get_health() -> Health:
    # If the table does not answer, this fails, and the reply is a 500.
    keeps_up = scheduler_keeps_up(router.services)
    return Health(
        metadatabase=DatabaseHealth(status="healthy"),
        scheduler=SchedulerHealth(status="healthy" if keeps_up else "unhealthy"),
    )
