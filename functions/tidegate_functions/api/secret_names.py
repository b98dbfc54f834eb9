"""The names of variables and connections, and never their values."""

from pydantic import BaseModel

from tidegate.control.views.secret_names import kept_names
from tidegate.model.secret_names import KeptName
from tidegate_functions.api.routing import Router

router = Router()


class KeptNames(BaseModel):
    entries: list[KeptName]


@router.get("/ui/variables", summary="List the names of the variables")
def list_variables() -> KeptNames:
    return KeptNames(entries=kept_names(router.services, "variables"))


@router.get("/ui/connections", summary="List the names of the connections")
def list_connections() -> KeptNames:
    return KeptNames(entries=kept_names(router.services, "connections"))
