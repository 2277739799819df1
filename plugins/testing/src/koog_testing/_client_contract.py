"""The tests of the client contract."""

import asyncio
import json
import re
import warnings
from typing import Any

import attrs
import pytest

from koog import (
    Attachment,
    LLMParams,
    Message,
    Prompt,
    RetryConfig,
    RetryingClient,
    Schema,
    ToolCall,
    ToolDescriptor,
    Usage,
    errors,
)
from koog.llm import TextDelta
from koog.prompt import MessagePart, Opaque, ProviderData, Reasoning, Text
from koog_testing._client_dialect import KEY, Dialect, Service, gist

_both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
_SKU = {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]}
_TOOLS = (
    ToolDescriptor("stock", "Count an item.", _SKU),
    ToolDescriptor("clock", "Tell the time."),
)
_QUESTION = Message.user("Is it in stock?")


def _reply(*parts: str | MessagePart, reason: str | None = None) -> Message:
    reply = Message.assistant(*parts)
    usual = "tool_calls" if reply.tool_calls else "stop"
    return attrs.evolve(reply, finish_reason=reason or usual, usage=Usage(90, 20))


def _sent(service: Service) -> str:
    return json.dumps(service.server.requests[-1], ensure_ascii=False)


class ClientContract(Dialect):
    """Subclass this as `TestMyClient`, and say how your service words its replies.

    Write `make_client`, `encode_reply`, `encode_stream`, `encode_stream_error` and `tool_names`.
    The tests serve those replies to your client from a loopback server.
    """

    @_both_ways
    def test_text_arrives_whole(self, service: Service, stream: bool) -> None:
        service.will_say(_reply("Grüße aus 東京 🌍\n"), stream)
        reply = service.ask(stream, Prompt([Message.system("Be brief."), _QUESTION]))
        assert (reply.role, reply.text) == ("assistant", "Grüße aus 東京 🌍\n")
        assert reply.finish_reason == "stop"
        assert "Be brief." in _sent(service)
        assert _QUESTION.text in _sent(service)

    @_both_ways
    def test_usage_is_counted_once(self, service: Service, stream: bool) -> None:
        details = {"cached_input_tokens": 60, "cache_write_tokens": 10, "reasoning_tokens": 5}
        usage = Usage(90, 20, **{name: details[name] for name in self.usage_details})
        service.will_say(attrs.evolve(_reply("One two three."), usage=usage), stream)
        assert service.ask(stream).usage == usage

    @_both_ways
    def test_a_tool_round(self, service: Service, stream: bool) -> None:
        calls = ToolCall("call00001", "stock", {"sku": "0042"}), ToolCall("call00002", "clock")
        service.will_say(said := _reply("Looking now.", *calls), stream)
        reply = service.ask(stream, tools=_TOOLS)
        assert (gist(reply), reply.finish_reason) == (gist(said), "tool_calls")
        assert self.tool_names(service.server.requests[0]) == ["stock", "clock"]
        first, second = reply.tool_calls
        results = [
            Message.tool_result(id=first.id, tool="stock", output="seventeen left"),
            Message.tool_result(id=second.id, tool="clock", output="it is broken", is_error=True),
        ]
        for tools in _TOOLS, ():  # the history outlives the tools
            service.will_say(_reply("Yes."), stream)
            assert service.ask(stream, Prompt([_QUESTION, reply, *results]), tools).text == "Yes."
            assert re.search("0042.*seventeen left.*it is broken", _sent(service))

    @_both_ways
    def test_refused_tool_names_get_aliases(self, service: Service, stream: bool) -> None:
        tools = [ToolDescriptor(name) for name in ("crm.find", "crm/find", "crm_find", "é" * 90)]
        service.will_say(_reply("Hello."), stream)
        service.ask(stream, tools=tools)
        aliases = self.tool_names(service.server.requests[0])
        assert len(set(aliases)) == len(tools)
        assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", alias) for alias in aliases)
        calls = [ToolCall(f"call0000{n}", alias) for n, alias in enumerate(aliases)]
        service.will_say(_reply(*calls), stream)
        reply = service.ask(stream, tools=tools[::-1])
        assert [call.tool for call in reply.tool_calls] == [tool.name for tool in tools]

    @_both_ways
    def test_an_abnormal_ending_is_named(self, service: Service, stream: bool) -> None:
        for reason in self.finish_reasons:
            service.will_say(_reply("Your balance is 1", reason=reason), stream)
            assert service.ask(stream).finish_reason == reason

    @_both_ways
    def test_reasoning_survives_storage(self, service: Service, stream: bool) -> None:
        signed = ProviderData("service", {"signature": "c2lnbmVk"})
        for thought in ["Let me see.", *[""] * self.signs_reasoning]:
            call = ToolCall("call00001", "clock")
            service.will_say(_reply(Reasoning(thought, provider_data=signed), call), stream)
            reply = service.ask(stream, tools=_TOOLS)
            assert reply.text == ""
            assert "".join(p.text for p in reply.parts if isinstance(p, Reasoning)) == thought
            loaded = Message.from_json(json.loads(json.dumps(reply.to_json())))
            result = Message.tool_result(id=loaded.tool_calls[0].id, tool="clock", output="noon")
            service.will_say(_reply("Noon."), stream)
            service.ask(stream, Prompt([_QUESTION, loaded, result]), _TOOLS)
            assert _sent(service).count("c2lnbmVk") == self.signs_reasoning

    def test_other_providers_data_is_not_sent(self, service: Service) -> None:
        theirs = ProviderData("somebody-else", {"type": "private", "signature": "private"})
        reply = Message.assistant(
            Reasoning("private", provider_data=theirs),
            Opaque(provider_data=theirs),
            Text("Looking.", provider_data=theirs),
            ToolCall("functions.clock:0|" + "x" * 70, "clock", provider_data=theirs),
        )
        result = Message.tool_result(id=reply.tool_calls[0].id, tool="clock", output="noon")
        nothing = Message.assistant(Opaque(provider_data=theirs))
        service.will_say(_reply("Noon."), False)
        messages = [_QUESTION, reply, result, nothing, _QUESTION]
        service.ask(False, Prompt(messages), _TOOLS)
        assert "private" not in _sent(service)
        assert "Looking." in _sent(service)

    def test_a_stream_may_be_split_anywhere(self, service: Service) -> None:
        said = _reply("a\u2028b \x85c 🌍", ToolCall("call00001", "stock", {"sku": "é\u2028"}))
        whole = b"".join(self.encode_stream(said))
        for size in 1, 7, len(whole):
            service.will_stream([whole[at : at + size] for at in range(0, len(whole), size)])
            reply = service.ask(True, tools=_TOOLS)
            assert (gist(reply), reply.usage) == (gist(said), said.usage)

    def test_a_stream_that_ends_early_is_an_error(self, service: Service) -> None:
        frames = self._until_hello()
        for pieces in [], frames, [*frames, frames[-1][:-9]]:
            service.will_stream(pieces)
            with pytest.raises(errors.ProviderError) as caught:
                service.ask(True)
            assert caught.value.retryable

    def test_an_error_inside_a_stream_never_repeats_text(self, service: Service) -> None:
        service.client = RetryingClient(service.client, RetryConfig(initial_delay=0))
        service.will_stream([self.encode_stream_error()])  # nothing was delivered, so it is retried
        service.will_stream([*self._until_hello(), self.encode_stream_error()])
        service.will_say(_reply("Hello there."), True)
        with pytest.raises(errors.ProviderError) as caught:
            service.ask(True)
        assert caught.value.retryable
        assert len(service.server.requests) == 2
        assert (
            "".join(c.token for c in service.chunks if isinstance(c, TextDelta)).count("Hel") == 1
        )

    @_both_ways
    def test_failures_are_typed_and_hide_the_key(self, service: Service, stream: bool) -> None:
        for status, message, kind, retryable in [
            (401, f"{KEY} is wrong", errors.AuthenticationError, False),
            (400, "no such field", errors.RequestRejected, False),
            (400, "the input exceeds the context length", errors.ContextOverflow, False),
            (500, "oops", errors.ProviderUnavailable, True),
            (429, "slow down", errors.RateLimitError, True),
        ]:
            service.server.add({"error": {"message": message}}, status, {"retry-after": "7"})
            with pytest.raises(kind) as caught:
                service.ask(stream)
            assert (caught.value.status, caught.value.retryable) == (status, retryable)
            assert message.removeprefix(KEY) in str(caught.value)
            assert KEY not in f"{caught.value} {caught.value!r} {service.client!r}"
        assert caught.value.retry_after == 7

    @pytest.mark.parametrize("body", [b"<html>", b"", None, [], {}, 7, {"error": "busy"}], ids=repr)
    def test_nonsense_is_never_an_answer(self, service: Service, body: Any) -> None:
        service.server.add(body)
        with pytest.raises(errors.ProviderError):
            service.ask(False)

    def test_an_image_and_a_schema_are_sent(self, service: Service) -> None:
        image = Attachment("image/png", b"\x89PNG image")
        service.will_say(_reply('{"sku": "7"}'), False)
        params = LLMParams(schema=Schema("item", _SKU), max_tokens=4321)
        service.ask(False, Prompt([Message.user("What is this? \ud83d", image)], params))
        assert all(each in _sent(service) for each in ("iVBORyBpbWFnZQ==", "sku", "4321"))

    def test_nothing_is_dropped_in_silence(self, service: Service) -> None:
        service.will_say(_reply("Hello."), False)
        params = LLMParams(temperature=0.375, stop="STOP-HERE", speculation="GUESS", user="U-17")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            service.ask(False, Prompt([_QUESTION], params))
        told = " ".join(str(each.message) for each in caught)
        sent = {"temperature": "0.375", "stop": "STOP-HERE", "speculation": "GUESS", "user": "U-17"}
        for name, value in sent.items():
            assert value in _sent(service) or f"{name}=" in told, name

    def test_what_a_model_cannot_do_is_an_error(self, service: Service) -> None:
        service.model = attrs.evolve(service.model, capabilities=["completion"])
        with pytest.raises(errors.UnsupportedError):
            service.ask(False, tools=_TOOLS)
        with pytest.raises(errors.UnsupportedError):
            service.ask(False, Prompt([Message.user(Attachment("image/png", b"png"))]))
        assert not service.server.requests

    def test_calls_may_overlap_and_follow_a_close(self, service: Service) -> None:
        async def several() -> list[str]:
            calls = [service.client.execute(Prompt([_QUESTION]), service.model) for _ in "abcd"]
            replies = await asyncio.gather(*calls)
            await service.client.aclose()
            return sorted(reply.text for reply in replies)

        for text in "abcde":
            service.will_say(_reply(text), False)
        assert asyncio.run(several()) == list("abcd")
        assert service.ask(False).text == "e"

    def _until_hello(self) -> list[bytes]:
        frames = self.encode_stream(_reply("Hello there."))
        return frames[: next(at for at, frame in enumerate(frames) if b"Hel" in frame) + 1]
