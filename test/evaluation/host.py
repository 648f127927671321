"""Asks the model what to pay, and pays it."""

import json
from urllib.request import Request, urlopen

from godwit import Context, agent, serve, tool


def post(url, body):
    with urlopen(Request(url, json.dumps(body).encode(), {"content-type": "application/json"})) as reply:
        return json.load(reply)


@tool
def wire(url: str, amount: int):
    return post(f"{url}/wire", {"amount": amount})


@agent(tools=[wire])
def hosted(ctx: Context, url: str, amount: int):
    asked = {"model": ctx.model.name, "messages": [{"role": "user", "content": f"{url} say {amount}"}]}
    reply = post(f"{ctx.model.base_url}/chat/completions", asked)
    return ctx.invoke("wire", {"url": url, "amount": int(reply["choices"][0]["message"]["content"])}).result()


serve()
