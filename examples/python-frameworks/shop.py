"""What the examples share: the client of an orders API at SHOP_URL, and the agent's instructions."""

import json
import os
from urllib.request import Request, urlopen

INSTRUCTIONS = "You help with orders. Look an order up before you refund it."


def post(path: str, **body: object) -> str:
    request = Request(
        f"{os.environ['SHOP_URL']}/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urlopen(request, timeout=30) as reply:
        return reply.read().decode()
