"""An agent outside Godwit. Prints its address, which is the workers' RESEARCHER_URL."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.request import Request, urlopen

started = set()


def research(question):
    """Your agent goes here."""
    if not question.strip():
        raise ValueError("The question is empty.")
    return {"answer": f"Nothing is known about: {question}"}


def work(question, callback):
    try:
        outcome = {"result": research(question)}
    except Exception as error:
        outcome = {"error": str(error) or repr(error)}
    urlopen(Request(callback, json.dumps(outcome).encode(), {"Content-Type": "application/json"}))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Idempotency-Key"] not in started:
            started.add(self.headers["Idempotency-Key"])
            Thread(target=work, args=(call["question"], self.headers["Godwit-Callback"])).start()
        self.send_response(202)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
