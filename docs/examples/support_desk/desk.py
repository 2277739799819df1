"""A support desk for two shops. Customers chat, and each shop's own staff approve its refunds."""

import argparse
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import stand_ins
import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from koog import AIAgent, ToolContext, tool
from koog_server import Caller
from koog_vercel import VercelEndpoint

PAGE = Path(__file__).parent / "page"
PROMPT = "You are the support desk of {shop}. Be brief. Look an order up before you refund it."


@tool(idempotent=True)
def list_orders(context: ToolContext[str]) -> list[dict]:
    """List the customer's orders."""
    return stand_ins.ORDERS[context.deps]


@tool(needs_approval=True, background=True, idempotent=True)
def refund(order: int, cents: int, context: ToolContext[str]) -> str:
    """Refund all or part of an order, once staff have approved."""
    stand_ins.pay_back(context.deps, order, cents, key=context.idempotency_key)
    return f"Refunded ${cents / 100:.2f} for order {order}."


def desk_of(shop: str, agent: AIAgent) -> VercelEndpoint:
    """Give a shop its own agent, callers and staff role."""
    staff = f"{shop} staff"

    def authenticate(connection):
        user = stand_ins.signed_in(connection)
        if user is None or user.shop != shop:
            return None
        return Caller(user.email, roles=[staff] if user.is_staff else [])

    clerk = agent.replace(
        name=shop,
        system_prompt=PROMPT.format(shop=shop),
        tools=[list_orders, refund.replace(approver=staff)],
    )
    # Tools learn who the customer is from the login, and never from the model.
    return VercelEndpoint(clerk, authenticate=authenticate, deps=lambda caller, _: caller.id)


def create_app(agent: AIAgent) -> FastAPI:
    desks = {shop: desk_of(shop, agent) for shop in stand_ins.SHOPS}

    @asynccontextmanager
    async def lifespan(_):
        async with AsyncExitStack() as stack:
            for each in [agent, *desks.values()]:  # a desk resumes its runs, and drains at the end
                await stack.enter_async_context(each)
            yield

    app = FastAPI(lifespan=lifespan)
    for shop, desk in desks.items():
        app.mount(f"/api/{shop}", desk)
    app.mount("/", StaticFiles(directory=PAGE / "public", html=True))
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="such as openai:gpt-5.4-mini; the default is scripted")
    parser.add_argument("--store", default="sqlite:///desk.db")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()

    if not (PAGE / "node_modules").exists():
        subprocess.run(["npm", "install", "--ignore-scripts"], cwd=PAGE, check=True)
    subprocess.run(["npm", "run", "build"], cwd=PAGE, check=True)

    client = None if options.model else stand_ins.ScriptedModel()
    agent = AIAgent(
        client, model=options.model or "mock:desk", store=options.store, keep_requests=True
    )
    uvicorn.run(create_app(agent), port=options.port, access_log=False, timeout_graceful_shutdown=5)
