"""The DAG files: their text, and those that did not load."""

from datetime import datetime
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel

from tidegate.control.views.code import import_failures, source_of
from tidegate.control.views.dags import Dags
from tidegate.control.views.paging import page_of
from tidegate.errors import NotFound
from tidegate_functions.api.filters import fits
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import Name, Router

router = Router()


class DagSource(BaseModel):
    dag_id: str
    dag_display_name: str
    content: str
    version_number: None = None


class ImportErrorEntry(BaseModel):
    import_error_id: int
    filename: str
    # Beyond Airflow.
    line: int
    stack_trace: str
    timestamp: datetime
    bundle_name: None = None


class ImportErrorCollection(Collection):
    import_errors: list[ImportErrorEntry]


class ImportErrorQuery(ListQuery):
    filename_pattern: str | None = None
    filename_prefix_pattern: str | None = None


_ORDERS: Orders[ImportErrorEntry] = {
    "id": None,
    "import_error_id": None,
    "timestamp": None,
    "filename": lambda error: error.filename,
}


@router.get("/importErrors", summary="List the errors of the DAG files. Only local mode has any")
def list_import_errors(query: Annotated[ImportErrorQuery, Query()]) -> ImportErrorCollection:
    def keep(error: ImportErrorEntry) -> bool:
        return fits(error.filename, query.filename_pattern, query.filename_prefix_pattern)

    page = page_of(_import_errors(), query.select(keep, _ORDERS))
    return ImportErrorCollection(import_errors=list(page.entries), **paging(page))


@router.get("/importErrors/<import_error_id>", summary="Get one error of the DAG files")
def get_import_error(import_error_id: int) -> ImportErrorEntry:
    for error in _import_errors():
        if error.import_error_id == import_error_id:
            return error
    raise NotFound(f"There is no import error {import_error_id}.")


def _import_errors() -> list[ImportErrorEntry]:
    return [
        ImportErrorEntry(
            import_error_id=number,
            filename=failure.file,
            line=failure.line,
            stack_trace=failure.message,
            timestamp=found_at,
        )
        for number, (failure, found_at) in enumerate(import_failures(router.services), 1)
    ]


@router.get("/dagSources/<dag_id>", summary="Get the deployed file that defines a DAG")
def get_source(dag_id: Name) -> DagSource:
    content = source_of(router.services, dag_id)
    name = Dags(router.services).display_name(dag_id)
    return DagSource(dag_id=dag_id, dag_display_name=name, content=content)
