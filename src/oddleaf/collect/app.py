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
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from oddleaf.collect.chooser import Chooser
from oddleaf.collect.guards import Rate, Shown, Tickets, is_loopback, readings, same
from oddleaf.collect.ledger import Ledger, Question
from oddleaf.collect.owner import owner_page
from oddleaf.collect.pictures import content_of, digest_of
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
    tokens: dict[str, str]
    """By role. "owner" has one always; "participant" has none if only this machine can connect."""


class _Server:
    def __init__(self, study: Study) -> None:
        self._study, self._tickets = study, Tickets(study.ledger.secret("tickets"))
        self._by_person, self._by_address = Rate(_EACH), Rate(_EACH_ADDRESS)

    def guarded(self, role: str, handler: Handler) -> Handler:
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

    def _admit(self, request: Request, role: str) -> None:
        if not self._by_address.allows(request.client.host if request.client else ""):
            raise HTTPException(429, "too many requests; wait a moment")
        tokens = self._study.tokens
        # Where participants need no token, a page of another site must not reach this one by a
        # name of its own.
        host = re.sub(r":\d+$", "", request.headers.get("host", ""))
        if "participant" not in tokens and not is_loopback(host):
            raise HTTPException(403, "open this page as localhost, or start the study with tokens")
        if role in tokens and not same(request.query_params.get("token", ""), tokens[role]):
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

    def _shown(self, question: Question) -> Shown:
        names, pictures = self._study.ledger.names, self._study.pictures
        return [
            {
                "name": names[item],
                "picture": f"picture/{item}/{digest_of(own)}" if (own := pictures[item]) else None,
            }
            for item in question.items
        ]

    def _asked(self, person: str, body: dict[str, Any]) -> Question:
        """The ticket's question, if its numbers still stand for what the participant was shown."""
        ticket = str(body.get("ticket"))
        for question in readings(ticket, len(self._study.ledger.names)):
            if same(ticket, self._tickets.issue(question, self._shown(question), person)):
                return question
        raise HTTPException(
            400, "this question was not put to this participant, or its items have changed since"
        )

    def _state(self, person: str, question: Question | None = None) -> Response:
        study, answered = self._study, self._study.ledger.answered(person)
        state: dict[str, Any] = {
            "answered": answered,
            "goal": study.per_person,
            "prompt": study.prompt,
        }
        question = question or study.chooser.question()
        state["items"] = self._shown(question)
        state["ticket"] = self._tickets.issue(question, state["items"], person)
        return JSONResponse(state)

    async def question(self, request: Request) -> Response:
        return await run_in_threadpool(self._state, (await self._body(request))[0])

    async def answer(self, request: Request) -> Response:
        person, body = await self._body(request)
        odd = body.get("odd", "")
        if odd is not None and (type(odd) is not int or not 0 <= odd <= 2):
            raise HTTPException(400, "odd is 0, 1 or 2, or null to skip")

        def keep() -> Response:
            self._study.ledger.record(person, self._asked(person, body), odd)
            self._study.chooser.changes += 1
            return self._state(person)

        return await run_in_threadpool(keep)

    async def undo(self, request: Request) -> Response:
        person, body = await self._body(request)

        def take_back() -> Response:
            question = self._asked(person, body)
            self._study.ledger.undo(person, question.ticket)
            self._study.chooser.changes += 1
            # The new ticket follows from the old one, so that undoing twice gives one question.
            again = hashlib.sha256(question.ticket.encode()).hexdigest()[:20]
            return self._state(person, question._replace(ticket=again))

        return await run_in_threadpool(take_back)

    async def picture(self, request: Request) -> Response:
        item, pictures = request.path_params["item"], self._study.pictures
        path = pictures[item] if item < len(pictures) else None
        content = path and await run_in_threadpool(content_of, path, request.path_params["digest"])
        if path is None or content is None:
            raise HTTPException(404)
        headers = {"Cache-Control": "private, max-age=600", "Content-Security-Policy": "sandbox"}
        kind = PICTURE_TYPES.get(path.suffix.lower(), "application/octet-stream")
        return Response(content, media_type=kind, headers=headers)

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
        study.ledger.close()  # first, as the process may not outlast a long refit
        await run_in_threadpool(study.chooser.stop)

    server = _Server(study)
    posts = {"question": server.question, "answer": server.answer, "undo": server.undo}
    routes = [
        Route("/", server.guarded("participant", _asset("ask.html", "text/html"))),
        *(
            Route(f"/{name}", server.guarded("anyone", _asset(name, kind)))
            for name, kind in _ASSETS.items()
        ),
        *(
            Route(f"/{name}", server.guarded("participant", own), methods=["POST"])
            for name, own in posts.items()
        ),
        Route("/picture/{item:int}/{digest}", server.guarded("participant", server.picture)),
        Route("/owner", server.guarded("owner", server.owner)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)
