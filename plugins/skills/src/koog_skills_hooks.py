"""The entry point of koog-skills. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_tools() -> dict[str, str]:
    return {"skills": "koog_skills._skills:skills"}


@hookimpl
def koog_interceptors() -> dict[str, str]:
    return {
        "agents_md": "koog_skills._agents_md:agents_md",
        "tool_search": "koog_skills._tool_search:tool_search",
    }
