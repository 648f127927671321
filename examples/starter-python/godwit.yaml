# Every agent and tool that agents.py defines. "godwit dev" starts it, and starts it again when it changes.
hosts:
  agents:
    command: .venv/bin/python
    args: [agents.py]
    # Under Docker Compose and the Helm chart the host has a container of its own, and these are set.
    url: ${GODWIT_HOST_URL:-}
    secret: ${GODWIT_HOST_SECRET:-}
