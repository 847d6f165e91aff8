"""The routes, and the guards in front of them.

Routes run on the event loop itself: a list takes less time than handing it to a thread.
"""

import json
import secrets
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from gtnrec.core.errors import InputError
from gtnrec.serve import answers, schemas
from gtnrec.serve.metrics import Measured, Metrics
from gtnrec.serve.watch import Source
from gtnrec.version import __version__


class _AnyText(PathConvertor):
    regex = "(?s:.+)"  # an id may hold slashes and line ends


register_url_convertor("any_text", _AnyText())


def make_app(source: Source, hosts: list[str], token: str, has_workers: bool) -> FastAPI:
    """`hosts` are the Host headers to accept. With a `token`, every route but /health needs it."""
    app = FastAPI(
        title="gtnrec",
        version=__version__,
        docs_url=None,  # both pages load scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=schemas.MOST_BODY_BYTES,
        responses={422: {"model": schemas.Refusal}},
    )

    metrics = Metrics(source, has_workers)

    def for_someone(answer: dict[str, Any]) -> Response:
        if answer["fallback"]:
            metrics.fallbacks.inc()
        return _json(answer)

    @app.get("/users/{id:any_text}/recommendations", response_model=schemas.Recommendations)
    async def for_user(id: str, options: Annotated[schemas.UserOptions, Query()]) -> Response:
        """A user's best items."""
        return for_someone(answers.recommendations(source.served, id, (), options))

    @app.post("/recommendations", response_model=schemas.Recommendations)
    async def for_anyone(question: schemas.Question) -> Response:
        """The best items for a user, a basket, or a user who has just taken a basket."""
        return for_someone(
            answers.recommendations(source.served, question.user_id, question.basket, question)
        )

    @app.get("/items/{id:any_text}/similar", response_model=schemas.Similar)
    async def similar(id: str, options: Annotated[schemas.SimilarOptions, Query()]) -> Response:
        """The items most like one item, or those taken together with it."""
        return _json(answers.similar(source.served, id, options))

    @app.post("/rank", response_model=schemas.Recommendations)
    async def rank(candidates: schemas.Candidates) -> Response:
        """Given items in the best order for a user, a basket or both. Every one comes back."""
        return for_someone(answers.ranking(source.served, candidates))

    @app.get("/items/{id:any_text}/audience", response_model=schemas.Audience)
    async def audience(id: str, options: Annotated[schemas.AudienceOptions, Query()]) -> Response:
        """The users who are likeliest to take one item."""
        return _json(answers.audience(source.served, id, options))

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        """Counts and times of requests, summed over the workers, in Prometheus's text format."""
        return Response(metrics.text(), media_type="text/plain; version=0.0.4; charset=utf-8")

    @app.get("/health")
    async def health() -> schemas.Health:
        return schemas.Health(version=source.served.version, stale=source.stale)

    @app.exception_handler(InputError)
    async def refuse(_: Request, error: InputError) -> Response:
        return _json({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    async def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer repeats the input, which may be large or not fit JSON.
        first = error.errors()[0]
        if first["type"] == "value_error":
            return _json({"detail": f"{first['ctx']['error']}."}, 422)
        if first["loc"] == ("body",):
            return _json({"detail": "Send a JSON object, with `Content-Type: application/json`."}, 422)
        return _json({"detail": f"{'.'.join(map(str, first['loc'][:2]))[:100]}: {first['msg']}."}, 422)

    if token:
        app.add_middleware(_BearerGuard, token=token)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    app.add_middleware(Measured, metrics=metrics)
    return app


class _BearerGuard:
    """A dependency would run only after the body was read and parsed, and would miss /openapi.json."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http" and scope["path"] != "/health":
            scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not secrets.compare_digest(given.strip(), self.token):
                answer = refusal = _json({"detail": "Send the header `Authorization: Bearer <token>`."}, 401)
                refusal.headers["WWW-Authenticate"] = "Bearer"
        await answer(scope, receive, send)


def _json(value: Any, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(json.dumps(value, separators=(",", ":")), status, headers, "application/json")
