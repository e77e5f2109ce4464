"""The station's web application. All of it is behind the token."""

import hmac
from collections.abc import Awaitable, Callable
from importlib.resources import files

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy import Engine, select

from velador_host import ward
from velador_host.board import Board
from velador_host.station import views
from velador_host.store.tables import cards

COOKIE = "velador"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "This page needs its token. Open the whole address that `velador host` printed."


def matches(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(), secret.encode())


def as_json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def station(store: Engine, board: Board, token: str) -> FastAPI:
    app = FastAPI(title="Velador", openapi_url=None)
    # Browsers send a cookie to every port of a host, so it must not be the token, which opens the broker too.
    cookie = hmac.new(token.encode(), b"station", "sha256").hexdigest()

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        response: Response
        if request.url.path == "/" and matches(request.query_params.get("token"), token):
            response = RedirectResponse("/", 303)  # takes the token out of the address bar
            response.set_cookie(COOKIE, cookie, httponly=True, samesite="lax")
        elif matches(request.cookies.get(COOKIE), cookie) or matches(
            request.headers.get("Authorization"), f"Bearer {token}"
        ):
            response = await call_next(request)
        else:
            response = PlainTextResponse(REFUSAL, 401, {"WWW-Authenticate": "Bearer"})
        response.headers.update(HEADERS)
        return response

    @app.get("/api/beds")
    def beds() -> Response:
        with store.connect() as db:
            return as_json(views.ward_view(db, board))

    @app.get("/api/beds/{name}/trend")
    def trend(name: str) -> Response:
        with store.connect() as db:
            if not (found := ward.find_beds(db, name)):
                raise HTTPException(404, "no such bed")
            return as_json(views.trend(db, found[0]))

    @app.get("/api/cards/{model:path}")
    def card(model: str) -> Response:
        with store.connect() as db:
            if not (found := db.scalar(select(cards.c.card).where(cards.c.id == model))):
                raise HTTPException(404, "no such model")
            return as_json(found)

    app.mount("/", StaticFiles(directory=str(files(__package__) / "static"), html=True))
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return app
