"""The stack's outputs, as the command line finds them. Needs neither CDK nor Node."""

from collections.abc import Iterable, Mapping

# Inside another stack, CDK adds the construct's path to an output's key. The description stays.
DESCRIPTION_PREFIX = "Tidegate "


def read_outputs(outputs: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Tidegate's values among the `Outputs` of DescribeStacks, by their plain keys."""
    return {
        output["Description"].removeprefix(DESCRIPTION_PREFIX): output["OutputValue"]
        for output in outputs
        if output.get("Description", "").startswith(DESCRIPTION_PREFIX)
    }
