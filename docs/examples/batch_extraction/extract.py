"""Extract invoices: python extract.py FILE... A second run pays only for what is missing."""

import asyncio
import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path

from koog import AIAgent
from koog.errors import KoogError


@dataclass
class Invoice:
    customer: str
    total: float


async def extract(
    agent: AIAgent, texts: list[str], at_once: int = 8
) -> dict[str, Invoice | KoogError]:
    """Map each text to its invoice, or to the error that it met."""
    slots = asyncio.Semaphore(at_once)

    async def one(text: str) -> tuple[str, Invoice | KoogError]:
        key = hashlib.sha256(text.encode()).hexdigest()
        async with slots:
            try:
                return text, await agent.run(text, output=Invoice, session=key, request_id=key)
            except KoogError as error:
                return text, error

    async with agent:
        return dict(await asyncio.gather(*map(one, dict.fromkeys(texts))))


if __name__ == "__main__":
    files = {name: Path(name).read_text("utf-8-sig") for name in sys.argv[1:]}
    reader = AIAgent(model="openai:gpt-5.4-mini", store="sqlite:///invoices.db", keep_requests=True)
    results = asyncio.run(extract(reader, list(files.values())))
    for name, text in files.items():
        print(name, repr(results[text]))
    sys.exit(any(isinstance(result, KoogError) for result in results.values()))
