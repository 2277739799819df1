"""The first agent passes the whole conversation to a specialist, who answers."""

from koog import AIAgent
from koog_strategies import HandoffTool

model = "openai:gpt-5.4-mini"
billing = AIAgent(model=model, name="billing", description="Answers questions about invoices.")
repairs = AIAgent(model=model, name="repairs", description="Helps with broken products.")

desk = AIAgent(model=model, tools=[HandoffTool(billing), HandoffTool(repairs)], strategy="handoff")
print(desk.run_sync("Why was I charged twice?"))
