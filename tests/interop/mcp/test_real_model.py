import secrets

from koog import AIAgent, LLMParams
from koog_mcp import McpClient


async def test_the_embedded_model_reads_a_file_through_a_real_server(npm, tmp_path):
    code = str(100_000 + secrets.randbelow(900_000))
    (tmp_path / "code.txt").write_text(f"The door code is {code}.")
    files = McpClient(command=npm("server-filesystem", tmp_path), allow=["read_text_file"])
    params = LLMParams(temperature=0, max_tokens=100)
    async with AIAgent(model="local:smollm2-1.7b", tools=[files], params=params) as agent:
        result = await agent.run_turn("Read the file code.txt. What is the door code?")
    assert code in result.text, result
