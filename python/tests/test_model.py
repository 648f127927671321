import asyncio
import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pytest
from godwit import Context, agent
from godwit._gateway import Gateway
from godwit._run import Run
from godwit._threads import start_loop
from godwit.testing import run_agent

addresses = []


def body_of(model, content="Hi"):
    return json.dumps({"model": model, "messages": [{"role": "user", "content": content}], "max_tokens": 50}).encode()


def post(url, body):
    try:
        with urlopen(Request(url, body, {"content-type": "application/json"}), timeout=60) as reply:
            return reply.status, json.load(reply)
    except HTTPError as error:
        with error:
            return error.code, json.load(error)["error"]["message"]


@agent
async def caller(ctx: Context, path: str, model: str = "", name: str = "default"):
    addresses.append(ctx.model.base_url)
    # A blocking client in an async agent is a common slip, and must work.
    return post(ctx.model.base_url.replace("/default", f"/{name}") + path, body_of(model or ctx.model.name))


def test_a_request_is_one_step_and_its_address_ends_with_the_run():
    mission = run_agent(caller, {"path": "/chat/completions"}, model=["Hello."])
    assert mission.result[1]["choices"][0]["message"]["content"] == "Hello."
    assert (len(mission.model_requests), mission.usage["modelCalls"]) == (1, 1)
    # Another exchange with the engine, after which its last message about that run has been handled.
    run_agent(caller, {"path": "/files"}, model=[])
    assert post(addresses[0] + "/chat/completions", body_of("scripted"))[0] == 410


def test_requests_after_an_agent_has_returned_cannot_park_the_host(monkeypatch):
    monkeypatch.setattr("godwit._run.MAX_LATE_ASKS", 0)
    gateway, run = Gateway(), Run(Mock(), 1, 20)
    asyncio.run_coroutine_threadsafe(gateway.start(), start_loop("gateway")).result()
    run._end("done")
    assert post(gateway.admit(run) + "/default/v1/chat/completions", body_of("scripted"))[0] == 410


def test_anthropics_format_has_its_own_base_url():
    config = {"models": {"default": {"api": "anthropic", "model": "claude-x"}}}
    mission = run_agent(caller, {"path": "/v1/messages"}, model=["Hello."], config=config)
    assert mission.result[1]["content"][0]["text"] == "Hello."


@pytest.mark.parametrize(
    ("input", "cause"),
    [
        ({"path": "/fine_tuning/jobs"}, "and not /v1/fine_tuning/jobs"),
        ({"path": "/chat/completions", "model": "dearer"}, 'the request names "dearer"'),
        ({"path": "/chat/completions", "name": "other"}, 'There is no model "other"'),
    ],
)
def test_the_workers_key_reaches_only_the_configured_model(input, cause):
    mission = run_agent(caller, input, model=["Hello."])
    assert (mission.result[0], mission.model_requests) == (400, [])
    assert cause in mission.result[1]


def test_a_spent_budget_blocks_the_mission_and_the_agent_sees_nothing():
    mission = run_agent(caller, {"path": "/chat/completions"}, model=["Hello."], budget={"input_tokens": 1})
    assert ([wait["label"] for wait in mission.waits], mission.model_requests) == (["budget_spent"], [])


@agent
def impatient(ctx: Context):
    url, body = urlsplit(ctx.model.base_url + "/chat/completions"), body_of(ctx.model.name)
    with socket.create_connection((url.hostname, url.port)) as first:
        head = f"POST {url.path} HTTP/1.1\r\nhost: x\r\ncontent-length: {len(body)}\r\n\r\n"
        # Held back until the shutdown, so that no reply can come between the two.
        first.sendall(head.encode() + body, getattr(socket, "MSG_MORE", 0))
        first.shutdown(socket.SHUT_WR)
        first.recv(1)
    return post(url.geturl(), body)[1]["choices"][0]["message"]["content"]


def test_an_sdks_retry_after_its_own_timeout_is_the_same_step():
    mission = run_agent(impatient, model=["First.", "Second."])
    assert (mission.result, len(mission.model_requests)) == ("First.", 1)


@agent
async def branching(ctx: Context):
    def branch():
        post(ctx.model.base_url + "/chat/completions", body_of(ctx.model.name))
        until = time.thread_time() + 0.05
        while time.thread_time() < until:
            pass
        return ctx.commit("done", True).result()

    with ThreadPoolExecutor() as pool:
        return await asyncio.gather(ctx.event("go"), asyncio.wrap_future(pool.submit(branch)))


def test_a_branch_that_is_still_computing_goes_on_while_another_waits():
    mission = run_agent(branching, model=["Hello."])
    assert (mission.status, [each["name"] for each in mission.ledger if each["kind"] == "fact"]) == (
        "waiting",
        ["done"],
    )


async def post_async(ctx, content):
    url, body = urlsplit(ctx.model.base_url + "/chat/completions"), body_of(ctx.model.name, content)
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    with closing(writer):
        writer.write(f"POST {url.path} HTTP/1.1\r\nhost: x\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body)
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return json.loads(reply)["choices"][0]["message"]["content"]


@agent
async def gatherer(ctx: Context):
    async def branch(name):
        reply = await post_async(ctx, name)
        for _ in range(int(reply)):
            await asyncio.sleep(0)
        await ctx.emit("reply", reply)

    await asyncio.gather(branch("a"), branch("b"), branch("c"))


def test_branches_with_an_async_client_go_on_in_the_order_of_their_replies():
    mission = run_agent(gatherer, model=["2000", "1000", "0"])
    replies = [json.loads(each["result"]["body"]) for each in mission.ledger if each["kind"] == "fetch"]
    emitted = [each["result"] for each in mission.ledger if each["kind"] == "observation"]
    assert emitted == [reply["choices"][0]["message"]["content"] for reply in replies]


@agent
async def drafter(ctx: Context):
    def draft(model):
        until = time.thread_time() + 0.1
        while time.thread_time() < until:
            pass
        post(model.base_url + "/chat/completions", body_of(model.name))

    await asyncio.gather(ctx.event("go"), asyncio.to_thread(draft, ctx.model))


def test_a_first_model_call_is_made_while_another_branch_waits():
    mission = run_agent(drafter, model=["Hello."])
    assert (mission.status, len(mission.model_requests)) == ("waiting", 1)
