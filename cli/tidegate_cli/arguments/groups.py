"""Groups of commands in which one is meant when none is named."""

from typing import Any

import typer
from typer.core import TyperGroup


class ListingGroup(TyperGroup):
    """`tidegate dags` means `tidegate dags list`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = bool(args) and args[0] in (*self.commands, *ctx.help_option_names)
        if not named and not ctx.resilient_parsing:
            args = [*self.implied(args), *args]
        return super().parse_args(ctx, args)

    def implied(self, args: list[str]) -> list[str]:
        return ["list"] if not args or args[0].startswith("-") else []


def group(description: str, kind: type[ListingGroup] = ListingGroup) -> typer.Typer:
    return typer.Typer(help=description, cls=kind, rich_markup_mode=None)
