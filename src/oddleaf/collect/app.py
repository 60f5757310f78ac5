"""The web application. docs/collect.md lists its routes."""

import hashlib
import json
import re
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from oddleaf.collect.chooser import Chooser
from oddleaf.collect.guards import Rate, Tickets, is_loopback, same
from oddleaf.collect.ledger import Ledger, Question
from oddleaf.collect.owner import owner_page
from oddleaf.formats.lists.items import PICTURE_TYPES

_MOST_BYTES = 2048
_EACH, _EACH_ADDRESS = 20, 1000  # requests a second; a class room may share one address
_PARTICIPANT = re.compile(r"[\w.@-]{1,64}")
_ASSETS = {"ask.js": "text/javascript", "ask.css": "text/css"}
_POLICY = "default-src 'self'; frame-ancestors 'none'"
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}

Handler = Callable[[Request], Awaitable[Response]]


class Study(NamedTuple):
    ledger: Ledger
    chooser: Chooser
    pictures: list[Path | None]
    per_person: int
    prompt: str
    tokens: dict[str, str] | None
    """For "participant" and "owner"; None where only this machine can connect."""


class _Server:
    def __init__(self, study: Study) -> None:
        self._study, self._tickets = study, Tickets(study.ledger.secret("tickets"))
        self._by_person, self._by_address = Rate(_EACH), Rate(_EACH_ADDRESS)

    def guarded(self, role: str | None, handler: Handler) -> Handler:
        async def checked(request: Request) -> Response:
            self._admit(request, role)
            try:
                response = await handler(request)
            except sqlite3.Error as error:
                raise HTTPException(503, f"the answer could not be saved: {error}") from None
            except ClientDisconnect:
                raise HTTPException(400, "the request was cut off") from None
            response.headers.update(_HEADERS)
            response.headers.setdefault("Cache-Control", "no-store")
            return response

        return checked

    def _admit(self, request: Request, role: str | None) -> None:
        if not self._by_address.allows(request.client.host if request.client else ""):
            raise HTTPException(429, "too many requests; wait a moment")
        tokens = self._study.tokens
        # Without tokens, a page of another site must not reach this one by a name of its own.
        host = re.sub(r":\d+$", "", request.headers.get("host", ""))
        if tokens is None and not is_loopback(host):
            raise HTTPException(403, "open this page as localhost, or start the study with tokens")
        if tokens and role and not same(request.query_params.get("token", ""), tokens[role]):
            raise HTTPException(403, "this link is incomplete; ask for the whole link")

    async def _body(self, request: Request) -> tuple[str, dict[str, Any]]:
        """Who is asking, and what they sent."""
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            raise HTTPException(415, "send application/json")
        data = b""
        async for chunk in request.stream():
            if len(data := data + chunk) > _MOST_BYTES:
                raise HTTPException(413, f"a request holds at most {_MOST_BYTES} bytes")
        try:
            body = json.loads(data)
        except (ValueError, RecursionError):
            body = None
        person = body.get("participant") if isinstance(body, dict) else None
        if not isinstance(person, str) or not _PARTICIPANT.fullmatch(person):
            raise HTTPException(400, "a participant's code is 1 to 64 letters, digits and . _ @ -")
        if not self._by_person.allows(person):
            raise HTTPException(429, "too many requests; wait a moment")
        return person, body

    def _asked(self, person: str, body: dict[str, Any]) -> Question:
        question = self._tickets.read(str(body.get("ticket")), person)
        if question is None:
            raise HTTPException(400, "this question was not put to this participant")
        return question

    def _state(self, person: str, question: Question | None = None) -> Response:
        study, answered = self._study, self._study.ledger.answered(person)
        state: dict[str, Any] = {
            "answered": answered,
            "goal": study.per_person,
            "prompt": study.prompt,
        }
        question = question or study.chooser.question()
        state["ticket"] = self._tickets.issue(question, person)
        state["items"] = [
            {
                "name": study.ledger.names[item],
                "picture": study.pictures[item] and f"picture/{item}",
            }
            for item in question.items
        ]
        return JSONResponse(state)

    async def question(self, request: Request) -> Response:
        return await run_in_threadpool(self._state, (await self._body(request))[0])

    async def answer(self, request: Request) -> Response:
        person, body = await self._body(request)
        question, odd = self._asked(person, body), body.get("odd", "")
        if odd is not None and (type(odd) is not int or not 0 <= odd <= 2):
            raise HTTPException(400, "odd is 0, 1 or 2, or null to skip")

        def keep() -> Response:
            self._study.ledger.record(person, question, odd)
            self._study.chooser.changes += 1
            return self._state(person)

        return await run_in_threadpool(keep)

    async def undo(self, request: Request) -> Response:
        person, body = await self._body(request)
        question = self._asked(person, body)

        def take_back() -> Response:
            self._study.ledger.undo(person, question.ticket)
            self._study.chooser.changes += 1
            # The new ticket follows from the old one, so that undoing twice gives one question.
            again = hashlib.sha256(question.ticket.encode()).hexdigest()[:20]
            return self._state(person, question._replace(ticket=again))

        return await run_in_threadpool(take_back)

    async def picture(self, request: Request) -> Response:
        item, pictures = request.path_params["item"], self._study.pictures
        path = pictures[item] if item < len(pictures) else None
        if path is None or not path.is_file():
            raise HTTPException(404)
        headers = {"Cache-Control": "private, max-age=600", "Content-Security-Policy": "sandbox"}
        kind = PICTURE_TYPES.get(path.suffix.lower(), "application/octet-stream")
        return FileResponse(path, media_type=kind, headers=headers)

    async def owner(self, request: Request) -> Response:
        return HTMLResponse(await run_in_threadpool(owner_page, self._study.chooser.standing))


def _asset(name: str, kind: str) -> Handler:
    content = files(__package__).joinpath(name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=kind, headers={"Content-Security-Policy": _POLICY})

    return send


def application(study: Study) -> Starlette:
    """The routes, with refitting for as long as they are served."""

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        study.chooser.start()
        yield
        await run_in_threadpool(study.chooser.stop)
        study.ledger.close()

    server = _Server(study)
    posts = {"question": server.question, "answer": server.answer, "undo": server.undo}
    routes = [
        Route("/", server.guarded("participant", _asset("ask.html", "text/html"))),
        *(
            Route(f"/{name}", server.guarded(None, _asset(name, kind)))
            for name, kind in _ASSETS.items()
        ),
        *(
            Route(f"/{name}", server.guarded("participant", own), methods=["POST"])
            for name, own in posts.items()
        ),
        Route("/picture/{item:int}", server.guarded("participant", server.picture)),
        Route("/owner", server.guarded("owner", server.owner)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)
