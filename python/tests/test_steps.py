"""Every mission here is also replayed, and its test fails if the replay differs."""

import asyncio
import inspect
import random
import threading
from datetime import UTC, datetime, timedelta

import pytest
from godwit import (
    AgentError,
    Approval,
    Compensation,
    Context,
    File,
    RetryableError,
    StepError,
    ToolContext,
    ToolError,
    agent,
    tool,
)
from godwit.testing import EngineError, make_file, run_agent
from pydantic import BaseModel, field_validator

ODD = {"id": 2**63 + 1, "digits": "12345678901234567890", "text": "a\x00b Größe 𝄞 \u2028 \ud800"}
FINANCE = {"sam": {"roles": ["finance"]}}


class Odd(BaseModel):
    id: int
    digits: str


class Payment(BaseModel):
    amount: int
    currency: str = "EUR"

    @field_validator("amount")
    @classmethod
    def even(cls, amount):
        if amount % 2:
            raise ValueError("must be even")
        return amount


@tool(effect="read")
async def inspect_odd(id: int, digits: str, text: str) -> Odd:
    assert {"id": id, "digits": digits, "text": text} == ODD
    return Odd(id=id, digits=digits)


@tool(effect="idempotent")
def unpay(receipt: str): ...


@tool(
    approval=Approval(lambda call: "role:finance", when=lambda call: call.input["payment"].amount > 100),
    compensate=Compensation(unpay, lambda call: {"receipt": call.result}),
)
def pay(payment: Payment) -> str:
    return f"{payment.amount} {payment.currency}"


@tool(effect="read", retry={"attempts": 2})
def flaky(how: str, context: ToolContext):
    if how == "refuse":
        raise ToolError("No such order.", code="unknown_order")
    if how == "retry" and context.attempt == 1:
        raise RetryableError("Busy.", retry_after=30)
    if how == "lazy":
        return {"squares": (each**2 for each in range(3))}
    if how == "break":
        return {}["missing"]
    return float("nan") if how == "nan" else context.attempt


@agent(tools=[inspect_odd])
async def odd(ctx: Context, id: int, digits: str, text: str):
    assert {"id": id, "digits": digits, "text": text} == ODD
    assert await ctx.step("odd", lambda: ODD) == ODD
    assert await ctx.invoke(inspect_odd, ODD) == Odd(id=id, digits=digits)
    return ODD


def test_long_integers_and_any_text_cross_unchanged():
    mission = run_agent(odd, ODD)
    assert mission.result == ODD | {"id": str(ODD["id"])}, mission


@agent(tools=[pay])
def payer(ctx: Context, amounts: list[int], fail: bool = False):
    paid = [ctx.invoke(pay, {"amount": amount}) for amount in amounts]
    receipts = [each.result() for each in paid]
    if fail:
        raise AgentError("Out of stock.", code="no_stock")
    return receipts


def test_an_approver_sees_the_defaults_and_an_edit_must_pass_the_validators():
    mission = run_agent(payer, {"amounts": [200, 2]}, people=FINANCE)
    assert [wait["call"]["input"] for wait in mission.waits] == [{"amount": 200, "currency": "EUR"}]
    with pytest.raises(EngineError, match=r"input\.amount: .*must be even"):
        mission.approve(by="sam", input={"amount": 151, "currency": "EUR"})
    assert mission.approve(by="sam", input={"amount": 150, "currency": "EUR"}).result == ["150 EUR", "2 EUR"]


def test_a_failed_mission_undoes_its_calls():
    mission = run_agent(payer, {"amounts": [2], "fail": True})
    assert (mission.error["code"], mission.error["message"]) == ("no_stock", "Out of stock.")
    assert mission.calls[-1] == {"tool": "unpay", "input": {"receipt": "2 EUR"}}


@agent(tools=[flaky])
async def tryer(ctx: Context, how: str):
    try:
        return await ctx.invoke("flaky", {"how": how})
    except StepError as error:
        return error.code


@pytest.mark.parametrize(("how", "result"), [("refuse", "unknown_order"), ("retry", 2), ("nan", "unusable_result")])
def test_a_tools_error_says_what_follows(how, result):
    assert run_agent(tryer, {"how": how}).result == result


def test_a_pause_before_a_retry_may_be_a_header_or_a_timedelta():
    given = ["30", timedelta(minutes=1), "Wed, 21 Oct 2015 07:28:00 GMT", float("inf"), None]
    assert [RetryableError("Busy.", retry_after=each).retry_after for each in given] == [30, 60, None, None, None]


def test_an_iterator_in_a_result_keeps_its_items():
    assert run_agent(tryer, {"how": "lazy"}).result == {"squares": [0, 1, 4]}


def test_a_tools_traceback_reaches_the_operator():
    [block] = run_agent(tryer, {"how": "break"}).waits
    assert (block["label"], block["error"]["message"]) == ("retries_spent", "KeyError: 'missing'")
    assert 'return {}["missing"]' in block["error"]["stack"]


@agent
async def mistaken(ctx: Context, how: str):
    if how == "divide":
        return 1 / 0
    if how == "unawaited":
        return {"at": ctx.now()}
    if how == "nested":
        return await ctx.step("outer", lambda: ctx.now())
    if how == "exit":
        raise SystemExit(3)
    return await ctx.approval("go", "nobody")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("divide", "ZeroDivisionError: division by zero"),
        ("unawaited", "A Handle is not JSON"),
        ("nested", "ctx cannot be used inside ctx.step"),
        ("exit", "SystemExit: 3"),
        ("owner", "must read user:ID, role:NAME or manager"),
    ],
)
def test_a_mistake_fails_the_mission_with_its_traceback(how, message):
    mission = run_agent(mistaken, {"how": how})
    assert message in mission.error["message"]
    assert mission.error["stack"].startswith("Traceback")


@agent
async def racer(ctx: Context):
    async def nested(depth):
        return await (asyncio.create_task(nested(depth - 1)) if depth else ctx.event("paid", int))

    tasks = {"paid": asyncio.create_task(nested(20)), "late": asyncio.create_task(ctx.sleep("1d"))}
    await asyncio.wait(tasks.values(), return_when=asyncio.FIRST_COMPLETED)
    winners = [name for name, task in tasks.items() if not task.cancel()]
    await ctx.sleep("1h")
    return winners


def test_a_race_has_one_winner_on_every_replay_and_its_loser_is_withdrawn():
    mission = run_agent(racer).send_event("paid", 5)
    assert [wait["label"] for wait in mission.waits] == ["sleep"]
    assert mission.fast_forward().result == ["paid"]
    assert run_agent(racer).fast_forward().fast_forward().result == ["late"]


@agent
def doubler(ctx: Context, payment: Payment) -> Payment:
    return Payment(amount=payment.amount * 2)


@tool(effect="idempotent")
def start_job(context: ToolContext):
    assert context.callback_url


@agent(agents=[doubler], tools=[start_job])
async def everything(ctx: Context):
    asked = await ctx.answer("payment", Payment, reason="How much?")
    child = await ctx.spawn(doubler, asked)
    approved = await ctx.approval("go", "role:finance", data=child, on_timeout="fail")
    [message] = await ctx.message()
    await ctx.emit("seen", 1)
    return {
        "fact": await ctx.commit("total", child.amount),
        "by": approved.by,
        "said": [message.text, await ctx.messages()],
        "job": await ctx.invoke_async(start_job, returns=int),
        "turn": (await ctx.turn("How much?", returns=Payment)).amount,
        "labels": await ctx.label({"team": "a"}),
        "facts": [(await ctx.now()).year, 0 <= await ctx.random() < 1, len(await ctx.uuid())],
        "requester": ctx.mission.requester.subject,
    }


def test_waits_children_facts_turns_time_and_chance():
    mission = run_agent(everything, people=FINANCE, now=datetime(2031, 5, 1, tzinfo=UTC), model=["{}", '{"amount":8}'])
    with pytest.raises(EngineError, match="amount"):
        mission.answer({})
    mission.answer({"amount": 2}).approve(by="sam").send_message("Hello").call_back(7)
    assert mission.result == {
        **{"fact": 4, "by": ["sam"], "said": ["Hello", []], "job": 7, "turn": 8},
        **{"labels": {"team": "a"}, "facts": [2031, True, 36], "requester": "requester"},
    }, mission


@tool(effect="read")
async def reverse(file: File, context: ToolContext) -> File:
    return await context.files.acreate("reversed.bin", file.type, (await context.files.aread(file))[::-1])


@agent(tools=[reverse])
def filer(ctx: Context, file: File):
    with pytest.raises(ToolError, match="file"):
        ctx.files.read(file.model_copy(update={"id": "00000000-0000-4000-8000-000000000000"}))
    back = ctx.files.read(ctx.invoke(reverse, {"file": file}).result())
    return ctx.files.create("both.bin", "application/octet-stream", ctx.files.read(file) + back).result()


def test_agents_and_tools_read_and_create_the_missions_files_and_no_others():
    content = random.Random(1).randbytes(600_000)
    mission = run_agent(filer, {"file": make_file("in.bin", "application/octet-stream", content)})
    assert mission.read_file(mission.result) == content + content[::-1]


@agent(tools=[pay])
def inspector(ctx: Context):
    [function] = ctx.tools.functions(sync=True)
    return [function.__name__, str(inspect.signature(function)), function(amount=4), function(amount=3)]


def test_a_tool_as_a_plain_function_has_its_signature_and_gives_errors_as_text():
    assert run_agent(inspector).result == [
        "pay",
        "(*, amount: int, currency: str = 'EUR') -> str",
        "4 EUR",
        "Error (invalid_input): input.amount: Value error, must be even",
    ]


@agent(tools=[flaky])
async def careless(ctx: Context):
    return await ctx.invoke(flaky, {"how": str(random.random())})


def test_an_agent_that_would_not_replay_fails_its_test():
    with pytest.raises(EngineError, match=r"careless does not replay.*input\.how was"):
        run_agent(careless)


class Folder(BaseModel):
    name: str = "untitled"
    folders: list["Folder"] = []


@agent
async def counter(ctx: Context, root: Folder):
    async def count(folder):
        return 1 + sum([await count(each) for each in folder.folders])

    return await ctx.step("count", lambda: count(root))


def test_a_recursive_input_is_checked_at_every_level_and_a_step_may_be_async():
    assert run_agent(counter, {"folders": [{"folders": [{}]}]}).result == 3
    with pytest.raises(EngineError, match=r"input\.folders\.0\.name: must be string"):
        run_agent(counter, {"folders": [{"name": 1}]})


@tool(effect="idempotent", timeout="1s", retry={"attempts": 1})
async def hang():
    try:
        await asyncio.Event().wait()
    finally:
        cancelled.set()


cancelled = threading.Event()


@agent(tools=[hang])
async def hanger(ctx: Context):
    await ctx.invoke(hang)


def test_an_async_tool_is_cancelled_at_its_timeout():
    assert run_agent(hanger).waits[0]["error"]["code"] == "timeout"
    assert cancelled.wait(60)
