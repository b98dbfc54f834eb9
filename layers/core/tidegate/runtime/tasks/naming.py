"""The name that its `map_index_template` gives an instance."""

from types import SimpleNamespace

from tidegate.sdk.context import Context
from tidegate.sdk.secrets.lookup import masked
from tidegate.sdk.templating import templates


def rendered_name(context: Context) -> str | None:
    """The task may have added to the context, and may have put another template there."""
    if (template := context.get("map_index_template")) is None:
        return None
    # It is text, whatever it ends in and however the DAG renders arguments.
    owner = SimpleNamespace(dag=context["dag"], render_template_as_native_obj=False)
    name = masked(str(templates.render(template, context, owner))).strip()
    return name.encode(errors="backslashreplace").decode() or None
