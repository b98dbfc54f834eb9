"""Serves the console's files, and hands every other request to the API."""

from tidegate_cli.client.gateway import Reply, Request
from tidegate_cli.serving.proxy import Site
from tidegate_functions.console.files import PAGE, headers_of, static_files


def with_console(api: Site) -> Site:
    files = {"/": PAGE} | {f"/static/{name}": file for name, file in static_files().items()}

    def serve(request: Request) -> Reply:
        file = files.get(request.target.partition("?")[0])
        if file is None or request.method not in ("GET", "HEAD"):
            return api(request)
        return Reply(200, headers_of(file), file.read_bytes())

    return serve
