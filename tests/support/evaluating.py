"""A shop's agent and a scripted model, for the tests of koog-evals."""

import attrs

from koog import AIAgent, Message, Usage, tool
from koog_cost import Price
from koog_testing import MockClient, call

PRICES = {"mock:*": Price(1000, 0)}
"""A reply that `paid` makes costs a cent."""


def paid(*parts):
    return attrs.evolve(Message.assistant(*parts), usage=Usage(10, 1))


def saying(*script, **settings):
    """An agent that answers by a script, or by one function of the request."""
    client = MockClient(script[0] if callable(script[0]) else script)
    return AIAgent(client, model="mock:m", **settings)


def refunder(request):
    """Refund the order that the last message names, and repeat what the tool said."""
    last = request.messages[-1]
    if last.tool_results:
        return paid(f"The till says: {last.tool_results[0].output}")
    return paid(call("refund", order=int(last.text.split()[-1])))


def till(**options):
    """Return a tool, and the list of the orders for which its function was entered."""
    entered = []

    def refund(order: int) -> str:
        """Pay an order back."""
        entered.append(order)
        return f"paid {order}"

    return tool(refund, **options), entered


def problems(report):
    return [problem for result in report.results for problem in result.problems]
