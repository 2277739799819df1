"""What a real model must manage through any client."""

from dataclasses import dataclass

from koog import AIAgent, tool


async def complete_a_tool_round(client, model, *, stream, params=None):
    """The answer holds a number that only the tool knows."""
    code, asked = "7391" if stream else "5826", []

    @tool
    def get_door_code(room: str) -> str:
        """Get the door code of a room."""
        asked.append(room)
        return code

    agent = AIAgent(client, model=model, tools=[get_door_code], params=params, max_iterations=4)
    question = "What is the door code of the kitchen?"
    if stream:
        async with agent.stream(question) as run:
            streamed = "".join([text async for text in run.text()])
        assert code in streamed
        result = run.result
    else:
        result = await agent.run_turn(question)
    assert "kitchen" in asked[0].lower()
    assert code in result.message.text
    assert result.usage.input_tokens > 50
    assert result.usage.output_tokens > 5


@dataclass
class City:
    name: str


async def give_a_typed_answer(client, model, *, params=None):
    agent = AIAgent(client, model=model, params=params)
    city = await agent.run("Which city is the capital of France?", output=City)
    assert "paris" in city.name.lower()
