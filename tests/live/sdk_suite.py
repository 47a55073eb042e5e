"""A suite that knows nothing of cachecast. Each way to call sends its own rules twice."""

import asyncio

import anthropic
import openai
from google import genai
from pydantic import BaseModel
from pydantic_ai import Agent

ASK = [{"role": "user", "content": "Where is the boat?"}]
MARK = {"cache_control": {"type": "ephemeral"}}


def claude(rules):
    system = [{"type": "text", "text": rules} | MARK]
    return {"model": "claude-sonnet-4-6", "max_tokens": 9, "system": system, "messages": ASK}


def chat(rules):
    return {"model": "gpt-5.4", "messages": [{"role": "system", "content": rules}, *ASK]}


def responses(rules):
    return {"model": "gpt-6.1-sol", "instructions": rules, "input": ASK}


def gemini(rules):
    config = {"system_instruction": rules}
    return {"model": "gemini-3.5-flash", "contents": "Where is the boat?", "config": config}


class Boat(BaseModel):
    berth: int


def agent(rules):
    return Agent("openai:gpt-5.4", instructions=rules, output_type=Boat)


def claude_streamed(rules):
    with anthropic.Anthropic().messages.stream(**claude(rules)) as stream:
        return stream.get_final_message().usage.cache_read_input_tokens


def chat_streamed(rules):
    options = {"stream": True, "stream_options": {"include_usage": True}}
    *_, last = openai.OpenAI().chat.completions.create(**chat(rules), **options)
    return last.usage.prompt_tokens_details.cached_tokens


def responses_streamed(rules):
    with openai.OpenAI().responses.stream(**responses(rules)) as stream:
        return stream.get_final_response().usage.input_tokens_details.cached_tokens


def gemini_streamed(rules):
    *_, last = GOOGLE.models.generate_content_stream(**gemini(rules))
    return last.usage_metadata.cached_content_token_count


async def agent_streamed(rules):
    async with agent(rules).run_stream("Where is the boat?") as run:
        assert isinstance(await run.get_output(), Boat)
        return run.usage.cache_read_tokens


def sync(rules):
    yield anthropic.Anthropic().messages.create(**claude(rules)).usage.cache_read_input_tokens
    client = openai.OpenAI()
    yield client.chat.completions.create(**chat(rules)).usage.prompt_tokens_details.cached_tokens
    yield client.responses.create(**responses(rules)).usage.input_tokens_details.cached_tokens
    yield GOOGLE.models.generate_content(**gemini(rules)).usage_metadata.cached_content_token_count
    yield agent(rules).run_sync("Where is the boat?").usage.cache_read_tokens


async def not_sync(rules):
    async with anthropic.AsyncAnthropic() as of_claude, openai.AsyncOpenAI() as of_gpt:
        message = await of_claude.messages.create(**claude(rules))
        completion = await of_gpt.chat.completions.create(**chat(rules))
        response = await of_gpt.responses.create(**responses(rules))
    async with genai.Client().aio as of_google:
        content = await of_google.models.generate_content(**gemini(rules))
    return [
        message.usage.cache_read_input_tokens,
        completion.usage.prompt_tokens_details.cached_tokens,
        response.usage.input_tokens_details.cached_tokens,
        content.usage_metadata.cached_content_token_count,
        (await agent(rules).run("Where is the boat?")).usage.cache_read_tokens,
    ]


def streamed(rules):
    ways = claude_streamed, chat_streamed, responses_streamed, gemini_streamed
    return [*(way(rules) for way in ways), asyncio.run(agent_streamed(rules))]


GOOGLE = genai.Client()
for number, send in enumerate([sync, lambda rules: asyncio.run(not_sync(rules)), streamed]):
    text = f"{number}. " + "Keep to the rules of the harbour. " * 900
    cold, warm = list(send(text)), list(send(text))
    assert not any(cold) and min(warm) > 6000, (number, cold, warm)
