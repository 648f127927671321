"""Drives two agents with the A2A project's Python client, and prints a line of JSON for each thing that it sees."""

import asyncio
import json
import sys
import uuid

import httpx
from a2a.client import ClientConfig, ClientFactory
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    TaskState,
)

URL, KEY, WORLD = sys.argv[1:]


def say(text, task_id=""):
    message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, task_id=task_id, parts=[Part(text=text)])
    return SendMessageRequest(message=message)


def report(name, task):
    texts = [part.text for artifact in task.artifacts for part in artifact.parts]
    print(json.dumps([name, TaskState.Name(task.status.state), *texts]), flush=True)


async def only_task(events):
    first, *_ = [event.task async for event in events]
    return first


async def main():
    async with httpx.AsyncClient(headers={"authorization": f"Bearer {KEY}"}, timeout=120, trust_env=False) as http:
        asker = await ClientFactory(ClientConfig(httpx_client=http, streaming=False)).create_from_url(
            f"{URL}/a2a/asker"
        )
        asked = await only_task(asker.send_message(say("Paint it")))
        report("asked", asked)
        report("answered", await only_task(asker.send_message(say("blue", asked.id))))
        doomed = await only_task(asker.send_message(say("Paint that")))
        report("cancelled", await asker.cancel_task(CancelTaskRequest(id=doomed.id)))
        print(json.dumps(["listed", (await asker.list_tasks(ListTasksRequest())).total_size]), flush=True)

        payer = await ClientFactory(ClientConfig(httpx_client=http)).create_from_url(f"{URL}/a2a/payer")
        async for event in payer.send_message(say(f"{WORLD} python")):
            update = event.status_update
            if update.status.state in (TaskState.TASK_STATE_AUTH_REQUIRED, TaskState.TASK_STATE_COMPLETED):
                report("streamed", await payer.get_task(GetTaskRequest(id=update.task_id)))


asyncio.run(main())
