"""Which of our distributions registers a name, so that a missing one can say what to install."""


def _table(own: str, others: dict[str, str]) -> dict[str, str]:
    """`own` names are those of their distributions. `others` lists the rest by distribution."""
    table = {name: f"koog-{name}" for name in own.split()}
    return table | {name: f"koog-{who}" for who, names in others.items() for name in names.split()}


DISTRIBUTIONS = {
    "clients": _table(
        "openai anthropic google ollama deepseek mistral openrouter alibaba local bedrock vertex",
        {"openai": "azure", "mistral": "mistralai"},
    ),
    "tools": _table(
        "files shell chat mcp a2a rag memory skills", {"strategies": "agent hand_back"}
    ),
    "stores": _table(
        "sqlite postgres",
        {
            "sqlite[vectors]": "sqlite.vectors",
            "sqlite[facts]": "sqlite.facts",
            "postgres": "postgresql",
            "postgres[vectors]": "postgresql.vectors postgres.vectors",
            "postgres[facts]": "postgresql.facts postgres.facts",
            "rag": "memory.vectors",
            "memory": "memory.facts",
        },
    ),
    "protocols": _table("mcp a2a acp vercel", {"agui": "ag-ui", "server": "http"}),
    "strategies": _table("chat", {"strategies": "react planner revise choice fan_out handoff"}),
    "node_kinds": _table(
        "",
        {
            "compaction": "compact",
            "routing": "moderate",
            "strategies": "delegate fan_out subgraph",
            "memory": "extract_facts recall_facts",
        },
    ),
    "interceptors": _table(
        "code compaction memory cost otel",
        {
            "compaction": "paging",
            "mcp": "mcp_instructions",
            "routing": "moderation fallback",
            "skills": "agents_md tool_search",
        },
    ),
    "commands": _table(
        "",
        {
            "evals": "eval cases",
            "inspector": "inspect",
            "rag": "index",
            "supervisor": "supervise",
            "temporal": "worker",
        },
    ),
}
