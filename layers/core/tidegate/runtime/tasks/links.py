"""Works out an operator's links. Each is stored as an XCom, as in Airflow."""

from tidegate.runtime.context.instance import TaskInstanceView
from tidegate.runtime.session import Session
from tidegate.sdk.home.plugins import links_of


def push_links(session: Session, instance: TaskInstanceView) -> None:
    """Also when the task fails or defers, since that is when people look for its job."""
    for link in links_of(instance.task):
        with session.errors_logged(f"The link {link.name!r}"), session.limits.for_callback():
            address = link.get_link(operator=instance.task, ti_key=instance)
            instance.xcom_push(link.xcom_key, address)
