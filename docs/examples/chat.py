"""The model talks through tools. Each question pauses the run until it has an answer."""

from koog import AIAgent, Answer, RunPaused
from koog_chat import AskUser, ExitTool, SayToUser

tools = [ExitTool(), SayToUser(print), AskUser()]
agent = AIAgent(model="openai:gpt-5.4-mini", tools=tools, strategy="chat")

text, answers = "Help me to choose a tea.", None
while True:
    try:
        print(agent.run_sync(text, session="tea", decisions=answers))
        break
    except RunPaused as paused:
        text = None
        answers = {call.id: Answer(input(f"{call.prompt} ")) for call in paused.pending}
