import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineAgent, z } from 'godwit';
import { startSharedModel } from '../support/model.js';
import { fixture, startStack } from '../support/stack.js';
import { startWorld } from '../support/world.js';
import { hostCommand } from './support.js';

export const HOST_FILE = fixture('host.py');

/** A TypeScript agent that calls a Python tool. */
const prober = defineAgent({
  ...{ name: 'prober', version: '1', input: z.any(), tools: ['introspect'] },
  run: (ctx) => ctx.invoke('introspect', {}),
});

/** What the host in `fixtures/host.py` needs around it. `on[tag]` answers the calls that have that tag. */
export async function startSurroundings() {
  const state = mkdtempSync(join(tmpdir(), 'godwit-host-'));
  const on = {};
  const world = await startWorld(async ({ body }) => (await on[body.tag]?.(body)) ?? 'done');
  const model = await startSharedModel();
  return {
    on,
    model,
    env: { STATE: state, WORLD_URL: world.url },
    callsOf: (tag) => world.calls.filter(({ body }) => body.tag === tag),
    /** Changes what the host does when it next starts. With no text, undoes that. */
    set: (name, text) => (text ? writeFileSync(join(state, name), text) : rmSync(join(state, name))),
    async stop() {
      world.close();
      await model.close();
      rmSync(state, { recursive: true });
    },
  };
}

/** A stack whose worker starts that host, or uses the given settings for it. */
export async function startHostStack(around, { host = hostCommand(HOST_FILE, around.env), engine } = {}) {
  const config = { hosts: { main: host }, models: { default: around.model.settings() }, engine };
  const stack = await startStack({ agents: [prober], config, env: { GODWIT_WORKER_PORT: '0' } });
  return Object.assign(stack, {
    config,
    agents: [prober],
    introspect: async () => (await stack.run(prober)).result,
    metrics: async () => (await fetch(`http://127.0.0.1:${stack.worker.port}/metrics`)).text(),
  });
}
