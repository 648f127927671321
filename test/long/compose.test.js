import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { drainMs, temporalSettings } from '../../runtime/config/environment.ts';
import { loadConfig, parseConfig } from '../../runtime/config/load.ts';
import { tracingFrom } from '../../runtime/config/tracing.ts';
import { ROOT } from '../../scripts/sources.js';
import { tempFolder } from '../local/stack.js';
import { fromCompose } from '../ship/containers.js';
import { renderCompose } from '../ship/manifests.js';
import { needs } from '../support/programs.js';

const WITH_LANGFUSE = { COMPOSE_PROFILES: 'langfuse' };

function tracingOf({ environment }) {
  const config = parseConfig({}, {});
  return tracingFrom(environment, config, temporalSettings(environment, config), (text) => text);
}

beforeEach((context) => needs(context, 'docker-compose'));

test('every image is pinned, every port is on loopback, and whatever stays up has a health check', async () => {
  const { services, warnings } = await renderCompose(tempFolder(), WITH_LANGFUSE);
  expect(warnings).toBe('');
  const awaitedToEnd = Object.values(services)
    .flatMap(({ depends_on = {} }) => Object.entries(depends_on))
    .flatMap(([name, { condition }]) => (condition === 'service_completed_successfully' ? name : []));
  for (const [name, { image, build, ports = [], healthcheck }] of Object.entries(services)) {
    if (!build) expect(image, name).toMatch(/:\d+\.\d+|@sha256:/);
    for (const { host_ip } of ports) expect(host_ip, name).toBe('127.0.0.1');
    expect(Boolean(healthcheck), name).toBe(!awaitedToEnd.includes(name));
  }
});

test('workers trace to the project that the langfuse profile creates, and to nothing without it', async () => {
  const plain = await renderCompose(tempFolder());
  expect(Object.keys(plain.services).join()).not.toContain('langfuse');
  expect(tracingOf(plain.services.worker).langfuse).toBeUndefined();

  const { services } = await renderCompose(tempFolder(), { ...WITH_LANGFUSE, LANGFUSE_PASSWORD: 'another-one' });
  const { environment, ports } = services.langfuse;
  const tracing = tracingOf(services.worker);
  expect(tracing.langfuse).toMatchObject({
    baseUrl: `http://langfuse:${ports[0].target}`,
    publicKey: environment.LANGFUSE_INIT_PROJECT_PUBLIC_KEY,
    secretKey: environment.LANGFUSE_INIT_PROJECT_SECRET_KEY,
  });
  const project = `http://127.0.0.1:${ports[0].published}/project/${environment.LANGFUSE_INIT_PROJECT_ID}/`;
  expect(tracing.langfuseLink(crypto.randomUUID())).toContain(project);
});

test("with the host's file, workers reach a new Python project's host, which gets nothing from .env", async () => {
  const [folder, project] = [tempFolder(), join(ROOT, 'examples/starter-python')];
  writeFileSync(join(folder, '.env'), `OPENAI_API_KEY=key\nGODWIT_PROJECT=${project}`);
  const { services, warnings } = await renderCompose(folder, {}, ['docker-compose.host.yml']);
  const { environment, build } = services.host;
  const config = loadConfig({ ...services.worker.environment, GODWIT_CONFIG: join(project, 'godwit.yaml') });
  const { url, secret } = config.hosts.agents;
  expect([warnings, build.context, new URL(url).hostname]).toEqual(['', project, 'host']);
  expect(environment).toMatchObject({ GODWIT_HOST_LISTEN: `0.0.0.0:${new URL(url).port}`, GODWIT_HOST_SECRET: secret });
  expect(secret.length).toBeGreaterThanOrEqual(16);
  expect(environment).not.toHaveProperty('OPENAI_API_KEY');
});

test('a Langfuse that .env names gets the traces', async () => {
  const folder = tempFolder();
  const lines = ['LANGFUSE_BASE_URL=https://langfuse.example', 'LANGFUSE_PUBLIC_KEY=pk', 'LANGFUSE_SECRET_KEY=sk'];
  writeFileSync(join(folder, '.env'), lines.join('\n'));
  const { langfuse } = tracingOf((await renderCompose(folder)).services.worker);
  expect(langfuse).toMatchObject({ baseUrl: 'https://langfuse.example', publicKey: 'pk', secretKey: 'sk' });
});

test("a worker that is stopped outlasts a tool's default timeout, and is not killed first", async () => {
  const { worker } = (await renderCompose(tempFolder())).services;
  const { env, graceSeconds } = fromCompose({ ...worker, volumes: [] });
  expect(drainMs(env)).toBeGreaterThan(60_000);
  expect(graceSeconds * 1000).toBeGreaterThan(drainMs(env));
});
