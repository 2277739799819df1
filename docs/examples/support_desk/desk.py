"""A support desk. Each tenant has its own tickets, and only its staff approve refunds."""

from collections.abc import Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from koog import AIAgent, RunPaused, ToolContext, tool
from koog.errors import SessionError, SessionNotFound


@dataclass(frozen=True)
class User:
    tenant: str
    staff: bool = False


def create_app(agent: AIAgent, users: Mapping[str, User], payments) -> FastAPI:
    """`users` maps bearer tokens to users. `payments` must honour idempotency keys."""

    @tool(needs_approval=True, idempotent=True)
    async def refund(order: int, context: ToolContext) -> str:
        """Refund an order."""
        await payments.refund(context.deps.tenant, order, key=context.idempotency_key)
        return "refunded"

    clerk = agent.replace(tools=[refund])

    @asynccontextmanager
    async def lifespan(_):
        async with agent:
            yield

    app = FastAPI(lifespan=lifespan)

    def sign_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> User:
        if bearer.credentials not in users:
            raise HTTPException(401, "Unknown token.")
        return users[bearer.credentials]

    @app.post("/tickets/{ticket}/messages")
    async def say(
        ticket: int,
        text: Annotated[str, Body(min_length=1)],
        request_id: Annotated[str, Body(min_length=1)],
        user: Annotated[User, Depends(sign_in)],
    ):
        session = f"{user.tenant}:{ticket}"
        return {"answer": await clerk.run(text, session=session, request_id=request_id, deps=user)}

    @app.post("/tickets/{ticket}/decisions")
    async def decide(
        ticket: int, decisions: dict[str, bool], user: Annotated[User, Depends(sign_in)]
    ):
        if not user.staff:
            raise HTTPException(403, "Only staff decide.")
        session = f"{user.tenant}:{ticket}"
        return {"answer": await clerk.resume(session, decisions=decisions, deps=user)}

    @app.exception_handler(RunPaused)
    async def paused(_: Request, pause: RunPaused):
        calls = [{"id": c.id, "tool": c.tool, "arguments": c.arguments} for c in pause.pending]
        return JSONResponse({"pending": calls}, 202)

    @app.exception_handler(SessionError)
    async def refused(_: Request, error: SessionError):
        status = 404 if isinstance(error, SessionNotFound) else 409
        return JSONResponse({"detail": str(error)}, status)

    return app
