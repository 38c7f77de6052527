"""Serves the page. Its files hold no data, so they need no token: the page's calls do."""

from importlib.util import find_spec
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.staticfiles import StaticFiles

PAGE = Path(__file__).parent / "page"

# Plotly writes its own styles. Nothing may come from another host, or frame the page.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:;"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def plotly_script() -> Path:
    """Found without importing Plotly, which is slow."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def routes(grpc_port: int, tls: bool) -> list[BaseRoute]:
    """The page's first example connects to the gRPC port."""
    about = Route(
        "/dashboard/server.json", lambda _: JSONResponse({"port": grpc_port, "tls": tls}, 200, _HEADERS)
    )
    files = {f"/dashboard/{path.name}": path for path in (*PAGE.iterdir(), plotly_script())}
    return [about, *(_route(url, path) for url, path in {"/": PAGE / "index.html", **files}.items())]


def _route(url: str, path: Path) -> Route:
    def send(request: Request) -> Response:
        # It answers 304 to a browser that has the file.
        response = StaticFiles().file_response(path, path.stat(), request.scope)
        response.headers.update(_HEADERS)
        # Python takes types from the Windows registry, which may call a script plain text.
        if path.suffix == ".js":
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response

    return Route(url, send)
