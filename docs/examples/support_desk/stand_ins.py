"""What you replace with your own: the login, the orders, the payments and the model."""

import asyncio
import json
import re
from dataclasses import dataclass

from koog import ToolError
from koog_testing import MockClient, call

SHOPS = ["acme", "globex"]


@dataclass(frozen=True)
class User:
    email: str
    shop: str
    is_staff: bool


USERS = [
    User(f"{role}@{shop}.example", shop, is_staff=role == "staff")
    for shop in SHOPS
    for role in ("customer", "staff")
]
ORDERS = {user.email: [] for user in USERS}
ORDERS["customer@acme.example"] = [
    {"order": 17, "item": "Trail backpack", "cents": 8900, "status": "Delivered"},
    {"order": 18, "item": "Steel water bottle", "cents": 2400, "status": "On its way"},
]
ORDERS["customer@globex.example"] = [
    {"order": 52, "item": "Desk lamp", "cents": 4500, "status": "Delivered"},
]
PAID_BACK = {}


def signed_in(connection) -> User | None:
    """This believes the cookie, so anyone can be anyone. Check a real session here."""
    email = connection.cookies.get("user")
    return next((user for user in USERS if user.email == email), None)


def pay_back(email: str, order: int, cents: int, *, key: str) -> None:
    """Like a real payment service, it takes a repeated key for the same payment."""
    if key in PAID_BACK:
        return
    price = sum(each["cents"] for each in ORDERS[email] if each["order"] == order)
    refunded = sum(amount for paid, amount in PAID_BACK.values() if paid == order)
    if not 0 < cents <= price - refunded:
        raise ToolError(f"Order {order} has {price - refunded} cents left to refund.")
    PAID_BACK[key] = (order, cents)
    print(f"Paid {cents} cents back to {email}.", flush=True)


class ScriptedModel(MockClient):
    """It knows two things, orders and refunds, and types at a model's pace."""

    def __init__(self):
        super().__init__(self.reply)

    async def stream(self, *arguments):
        async for chunk in super().stream(*arguments):
            await asyncio.sleep(0.05)
            yield chunk

    def reply(self, request):
        last = request.messages[-1]
        if last.is_note:  # the outcome of a refund
            paid = re.search(r"Refunded \S+ for order \d+\.", last.text)
            return f"Good news. {paid[0]}" if paid else "I am sorry, that refund was not made."
        if not last.tool_results:
            if re.search("order|refund", last.text, re.IGNORECASE):
                return ["Let me look that up.", call("list_orders")]
            return "I can show you your orders, or ask our staff for a refund. Which is it?"
        if last.tool_results[0].tool == "refund":
            return "I have asked our staff. You will hear back here, and we can talk meanwhile."

        asked = [each.text for each in request.messages if each.role == "user" and each.text][-1]
        if "refund" not in asked.lower():
            return "Those are your orders. If something is wrong with one, I can ask for a refund."
        for each in json.loads(last.tool_results[0].output):
            if str(each["order"]) in re.findall(r"\d+", asked):
                return call("refund", order=each["order"], cents=each["cents"])
        return "Which of these orders is it? Say “refund”, and its number."
