import agents
import openai

from . import STEPS, TASK


class Subject:
    def __init__(self, url, model, tool):
        model = agents.OpenAIChatCompletionsModel(
            model, openai.AsyncOpenAI(api_key="none", base_url=url)
        )
        self.agent = agents.Agent("adder", tools=[agents.function_tool(tool)], model=model)

    async def run(self):
        return (await agents.Runner.run(self.agent, TASK, max_turns=STEPS)).final_output

    async def stream(self):
        async for each in agents.Runner.run_streamed(self.agent, TASK).stream_events():
            if each.type == "raw_response_event" and each.data.type == "response.output_text.delta":
                yield each.data.delta
