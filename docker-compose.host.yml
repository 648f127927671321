# Adds a host to docker-compose.yml, built from the Dockerfile of a project that "godwit init --python" wrote.
#   GODWIT_PROJECT=../my-agents docker compose -f docker-compose.yml -f docker-compose.host.yml up --build --wait
services:
  host:
    build: ${GODWIT_PROJECT:?Set GODWIT_PROJECT to the folder of your Python project.}
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # It finishes its tool calls for up to 25 s.
    stop_grace_period: 30s
    # Its tools' own secrets. It does not get .env, which holds the keys of models and of Godwit.
    env_file: [{ path: .env.host, required: false }]
    environment:
      GODWIT_HOST_LISTEN: 0.0.0.0:4800
      GODWIT_HOST_SECRET: &secret ${GODWIT_HOST_SECRET:-local-host-secret}
      PYTHONHASHSEED: "0"
      PYTHONUNBUFFERED: "1"
      HOME: /tmp
    healthcheck:
      interval: 5s
      timeout: 5s
      start_period: 2m
      retries: 6
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4800/healthz')"]

  worker:
    environment:
      GODWIT_HOST_URL: http://host:4800
      GODWIT_HOST_SECRET: *secret
    depends_on:
      host: { condition: service_healthy }
