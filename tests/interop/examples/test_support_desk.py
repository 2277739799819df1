import runpy
from pathlib import Path
from unittest.mock import AsyncMock

from fastapi.testclient import TestClient

from koog import AIAgent
from koog_testing import MockClient, call
from support.postgres import PostgresServer

DESK = Path(__file__).parents[3] / "docs/examples/support_desk/desk.py"


def test_only_the_tenants_staff_approve_and_a_restart_loses_nothing():
    desk = runpy.run_path(str(DESK))
    user, payments = desk["User"], AsyncMock()
    users = {"customer": user("a"), "staff": user("a", True), "other": user("b", True)}

    def serve(*replies):
        agent = AIAgent(MockClient(list(replies)), model="mock:model", store=url)
        return TestClient(desk["create_app"](agent, users, payments))

    def post(token, path, body):
        headers = {"Authorization": f"Bearer {token}"}
        return web.post(f"/tickets/9/{path}", json=body, headers=headers)

    message = {"text": "Refund 17.", "request_id": "r1"}
    with PostgresServer() as postgres:
        url = postgres.database()
        with serve(call("refund", order=17)) as web:
            [pending] = post("customer", "messages", message).json()["pending"]
        with serve("Refunded.") as web:
            yes = {pending["id"]: True}
            for token, status in ("unknown", 401), ("customer", 403), ("other", 404):
                assert post(token, "decisions", yes).status_code == status
            payments.refund.assert_not_awaited()
            assert post("staff", "decisions", yes).json() == {"answer": "Refunded."}
            assert post("customer", "messages", message).json() == {"answer": "Refunded."}
    assert [each.args for each in payments.refund.await_args_list] == [("a", 17)]
