"""Which of our distributions registers a name, so that a missing one can say what to install."""

_PROVIDERS = "openai anthropic google ollama deepseek mistral openrouter alibaba local"

DISTRIBUTIONS: dict[str, dict[str, str]] = {
    "clients": {
        **{name: f"koog-{name}" for name in _PROVIDERS.split()},
        "azure": "koog-openai",
        "mistralai": "koog-mistral",
    },
    "tools": {
        name: f"koog-{name}" for name in ("files", "shell", "chat", "mcp", "a2a", "rag", "memory")
    }
    | {"agent": "koog-strategies"},
    "stores": {
        "sqlite": "koog-sqlite",
        "sqlite.vectors": "koog-sqlite[vectors]",
        "sqlite.facts": "koog-sqlite[facts]",
        "postgresql": "koog-postgres",
        "postgres": "koog-postgres",
        "postgresql.vectors": "koog-postgres[vectors]",
        "postgresql.facts": "koog-postgres[facts]",
        "memory.vectors": "koog-rag",
        "memory.facts": "koog-memory",
    },
    "protocols": {"http": "koog-server", "mcp": "koog-mcp", "a2a": "koog-a2a"},
    "strategies": {"react": "koog-strategies", "planner": "koog-strategies", "chat": "koog-chat"},
    "node_kinds": {"compact": "koog-compaction", "moderate": "koog-routing"},
    "interceptors": {name: f"koog-{name}" for name in ("compaction", "memory", "cost", "otel")}
    | {"moderation": "koog-routing"},
}
