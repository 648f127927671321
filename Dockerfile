# One image for api, worker, migrate and check. Debian, because Temporal's SDK has no build for musl.
FROM node:24.16.0-trixie-slim AS base

FROM base AS archive
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY . .
RUN npm pack && mkdir package && tar -xzf godwit-*.tgz -C package --strip-components=1

FROM base AS dependencies
WORKDIR /source
COPY package.json package-lock.json ./
# The SDK comes with its native library for five platforms.
RUN npm ci --omit=dev --no-audit --no-fund \
  && find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 \
    ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

FROM base
# The SDK verifies Temporal Cloud against the system's certificates. tini reaps what tools and MCP servers leave.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates tini \
  && rm -rf /var/lib/apt/lists/*
# Above /app, so that code there can import it.
COPY --from=dependencies /source/node_modules /node_modules/godwit/node_modules
COPY --from=archive /source/package /node_modules/godwit
RUN ln -s /node_modules/godwit/dist/cli/main.js /usr/local/bin/godwit

ENV NODE_ENV=production HOST=0.0.0.0
WORKDIR /app
# The user "node". Kubernetes can tell that a user is not root only by its number.
USER 1000:1000
EXPOSE 4700
ENTRYPOINT ["tini", "--", "godwit"]
CMD ["api"]
