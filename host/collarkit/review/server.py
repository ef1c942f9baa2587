"""Serves a review's page to this computer alone, at an address that cannot be guessed."""

import mimetypes
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

from flask import Flask, Response, abort, request
from waitress.server import create_server

from collarkit.errors import Option
from collarkit.review.review import Review
from collarkit.review.routes import routes

_HOST = "127.0.0.1"
_PAGE = Path(__file__).with_name("page")
# An edit must not wait behind the video, the shakes and the guesses of a few tabs.
_THREADS = 16
_LONGEST_REQUEST = 64 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(
    review: Review, port: int, token: str, spell: Callable[[Option], str] = str
) -> Flask:
    """The page and its requests, all under /`token`/. `spell` names an option in a message."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text.
    app = Flask(__name__, static_folder=_PAGE, static_url_path=f"/{token}")
    app.register_blueprint(routes(review, spell), url_prefix=f"/{token}")
    app.add_url_rule(f"/{token}/", "page", lambda: app.send_static_file("index.html"))

    @app.before_request
    def check_sender() -> None:
        """Another site's page may reach this port too, under its own name or from its origin."""
        host = request.headers.get("Host")
        is_local = host in (f"{_HOST}:{port}", f"localhost:{port}")
        is_own = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not (is_local and is_own and has_token):
            abort(403, "Open the whole address that `collar review` printed.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def serve(
    review: Review, on_ready: Callable[[str], object], spell: Callable[[Option], str] = str
) -> None:
    """Call `on_ready` with the page's address, and serve the page until Ctrl-C."""
    with socket.create_server((_HOST, 0)) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        server = create_server(
            create_app(review, port, token, spell),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=_LONGEST_REQUEST,
        )
        on_ready(f"http://{_HOST}:{port}/{token}/")
        server.run()
