"""Why a DAG is or is not running, and what caused a run."""

from typing import Literal, Self

from pydantic import BaseModel

from tidegate.control.views.runs import get_run
from tidegate.control.views.why import situation_of, trace
from tidegate.model.conditions import OnAsset
from tidegate.model.manifest import Manifest
from tidegate.scheduling.conditions import Verdict
from tidegate.scheduling.why import causes, explain
from tidegate_functions.api.dags import DAG
from tidegate_functions.api.routing import Name, Router
from tidegate_functions.api.runs import RUN

router = Router()


class Reason(BaseModel, from_attributes=True):
    code: str
    message: str


class Evaluated(BaseModel):
    kind: Literal["all", "any", "asset"]
    met: bool
    parts: list["Evaluated"] = []
    # The rest is set for an asset.
    asset_id: int | None = None
    name: str | None = None
    # How many events count. Only the head of a long queue is read.
    waiting: int | None = None
    latest: bool | None = None
    within_seconds: float | None = None

    @classmethod
    def of(cls, verdict: Verdict, manifest: Manifest) -> Self:
        condition = verdict.condition
        if not isinstance(condition, OnAsset):
            parts = [Evaluated.of(part, manifest) for part in verdict.parts]
            return cls(kind=condition.kind, met=verdict.met, parts=parts)
        return cls(
            kind=condition.kind,
            met=verdict.met,
            asset_id=condition.asset_id,
            name=manifest.names.get(condition.asset_id),
            waiting=verdict.waiting,
            latest=condition.latest,
            within_seconds=condition.within.total_seconds() if condition.within else None,
        )


class DagWhy(BaseModel):
    summary: str
    reasons: list[Reason]
    condition: Evaluated | None
    # The partition for which `condition` was evaluated.
    partition_key: str | None


class Cause(BaseModel, from_attributes=True):
    kind: Literal["run", "event"]
    message: str
    dag_id: str | None
    run_id: str | None
    asset_id: int | None
    event_id: int | None
    causes: list["Cause"]
    omitted: int


class RunWhy(BaseModel):
    summary: str
    cause: Cause


@router.get(f"{DAG}/why", summary="Why a DAG is or is not running")
def explain_dag(dag_id: Name) -> DagWhy:
    situation = situation_of(router.services, dag_id)
    explanation, verdict = explain(situation), situation.verdict
    return DagWhy(
        summary=explanation.summary,
        reasons=[Reason.model_validate(reason) for reason in explanation.reasons],
        condition=Evaluated.of(verdict, situation.manifest) if verdict else None,
        partition_key=next((one.partition_key for one in situation.partitions), None),
    )


@router.get(f"{RUN}/why", summary="What caused a run, back to the first upload, tick or caller")
def explain_run(dag_id: Name, dag_run_id: Name) -> RunWhy:
    cause = trace(router.services, get_run(router.services, dag_id, dag_run_id))
    return RunWhy(summary=causes.summary(cause), cause=Cause.model_validate(cause))
