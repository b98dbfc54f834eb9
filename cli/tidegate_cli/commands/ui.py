"""`tidegate ui`"""

import secrets
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import options


def ui(
    project: options.Project = Path(),
    stack: options.Stack = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on loopback; 0 picks a free one.")
    ] = 8081,
) -> None:
    """Serve a deployed stack's console and API on loopback, signing with your AWS credentials."""
    from tidegate_cli.client import connect
    from tidegate_cli.client.aws import Aws
    from tidegate_cli.client.gateway import Gateway
    from tidegate_cli.console import access
    from tidegate_cli.console.site import with_console
    from tidegate_cli.serving.proxy import LoopbackServer, forward_to
    from tidegate_cli.terminal import output

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        LoopbackServer(port) as server,
        connect.to_stack(project, stack) as target,
    ):
        # Credentials that may not call the API show here, and not as a broken page.
        target.api.get("/version")
        token = secrets.token_urlsafe()
        gateway = Gateway.of_stack(target.aws, target.stack, renew=lambda: Aws.of_user().session)
        site = with_console(forward_to(gateway))
        with server.serving(access.requiring(token, server.server_port, site)):
            output.result(f"Serving the stack {target.stack.name}.", "bold green")
            output.result(f"  Console  {access.link(server.url, token)}")
            output.result(f"  API      {server.url}/api/v2/dags")
            output.result(f"  Token    {token}")
            output.result("Whoever has the token acts with your credentials. Ctrl-C ends it.")
            while True:
                time.sleep(60)
