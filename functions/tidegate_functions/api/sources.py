"""The DAG files: their text, and those that did not load."""

from pydantic import BaseModel

from tidegate.control.views.code import source_of
from tidegate.control.views.dags import Dags
from tidegate_functions.api.routing import Name, Router

router = Router()


class DagSource(BaseModel):
    dag_id: str
    dag_display_name: str
    content: str
    version_number: None = None


@router.get("/dagSources/<dag_id>", summary="Get the deployed file that defines a DAG")
def get_source(dag_id: Name) -> DagSource:
    content = source_of(router.services, dag_id)
    name = Dags(router.services).display_name(dag_id)
    return DagSource(dag_id=dag_id, dag_display_name=name, content=content)
