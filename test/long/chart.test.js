import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { MAX_DOCUMENT_BYTES } from '../../domain/knowledge/document.ts';
import { temporalSettings } from '../../runtime/config/environment.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { ROOT, readJson } from '../../scripts/sources.js';
import { startCluster } from '../ship/cluster.js';
import { CHART, helm, renderChart } from '../ship/manifests.js';
import { needs } from '../support/programs.js';
import { stackFor } from '../support/stack.js';

const [, documented] = readFileSync(join(ROOT, 'docs/operate/deploying.md'), 'utf8').match(/```yaml\n(image:.*?)```/s);
const PEER = { namespaceSelector: { matchLabels: { team: 'platform' } } };

/** The manual's example, and all that it leaves off. */
function everything(config) {
  const values = parse(documented);
  const placed = {
    nodeSelector: { pool: 'agents' },
    tolerations: [{ key: 'agents', operator: 'Exists' }],
    podLabels: { team: 'platform' },
    podAnnotations: { note: 'a: b' },
  };
  return {
    ...values,
    config,
    api: { ...placed, autoscaling: { enabled: true } },
    worker: { ...values.worker, ...placed, disruptionBudget: { maxUnavailable: '25%' } },
    env: { GODWIT_DATABASE_POOL: 20, TEMPORAL_TASK_QUEUE: 'other' },
    volumes: [{ name: 'roots', secret: { secretName: 'roots' } }],
    volumeMounts: [{ name: 'roots', mountPath: '/roots' }],
    networkPolicy: { apiFrom: [PEER], egress: [{ to: [PEER] }] },
    host: { image: 'registry.example/host:1', command: ['python', 'agents.py'] },
    serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
  };
}

const containerOf = (workload) => workload.spec.template.spec.containers[0];

/** A secret reads `NAME/KEY`. */
const envOf = (workload) =>
  Object.fromEntries(
    containerOf(workload).env.map(({ name, value, valueFrom }) => [
      name,
      value ?? `${valueFrom.secretKeyRef.name}/${valueFrom.secretKeyRef.key}`,
    ]),
  );

beforeEach((context) => needs(context, 'helm'));

test("the chart passes helm lint, has the package's version, and names a value that is wrong", async () => {
  for (const values of [{}, everything('modules: []')]) await helm(['lint', '--strict', CHART], values);
  expect(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8')).appVersion).toBe(readJson('package.json').version);
  for (const [values, named] of [
    [{ worker: { replica: 3 } }, 'replica'],
    [{ databaseUrl: 'postgres://godwit:secret@db/godwit' }, 'databaseUrl'],
    [{ temporal: { address: 'https://temporal.example' } }, 'address'],
    [{ ingress: { enabled: true } }, 'host'],
  ]) {
    await expect(renderChart(values)).rejects.toMatchObject({ stderr: expect.stringContaining(named) });
  }
});

test('every process reaches Temporal Cloud by API key or by mTLS, and gets only its own secrets', async () => {
  const address = 'acme.tmprl.cloud:7233';
  const tls = { clientSecret: 'client', ca: { name: 'roots' }, serverName: 'acme' };
  const [byKey, byCertificate] = await Promise.all([
    renderChart({ ...parse(documented), temporal: { address, apiKey: { name: 'cloud' } } }),
    renderChart({ check: { enabled: true }, temporal: { address, tls } }),
  ]);
  const connection = (workload) => temporalSettings(envOf(workload), parseConfig({}, {})).connection;
  const workloads = ['Deployment/godwit-api', 'Deployment/godwit-worker', 'Job/godwit-migrate', 'Job/godwit-check'];
  for (const name of workloads) {
    expect(connection(byKey[name])).toEqual({ address, apiKey: 'cloud/TEMPORAL_API_KEY' });
    expect(connection(byCertificate[name]).tls).toEqual({
      clientCertPair: { crt: Buffer.from('client/tls.crt'), key: Buffer.from('client/tls.key') },
      serverRootCACertificate: Buffer.from('roots/ca.crt'),
      serverNameOverride: 'acme',
    });
  }
  const holders = (secret) => workloads.filter((name) => secret in envOf(byKey[name]));
  expect(holders('GODWIT_ADMIN_KEY')).toEqual(['Deployment/godwit-api']);
  expect(holders('OPENAI_API_KEY')).toEqual(['Deployment/godwit-worker', 'Job/godwit-check']);
});

test("a host runs beside each worker and the check, at the address of a new project's settings, with no other secret", async () => {
  const objects = await renderChart({ ...parse(documented), host: { image: 'host:1', env: { LAB_PORT: 8 } } });
  const sidecarOf = (name) => objects[name].spec.template.spec.initContainers?.[0];
  expect(['Deployment/godwit-api', 'Job/godwit-migrate'].filter(sidecarOf)).toEqual([]);
  const starter = parse(readFileSync(join(ROOT, 'examples/starter-python/godwit.yaml'), 'utf8'));
  for (const name of ['Deployment/godwit-worker', 'Job/godwit-check']) {
    const { url, secret } = parseConfig(starter, envOf(objects[name])).hosts.agents;
    const own = envOf({ spec: { template: { spec: { containers: [sidecarOf(name)] } } } });
    expect(sidecarOf(name)).toMatchObject({ image: 'host:1', restartPolicy: 'Always' });
    expect(own).toMatchObject({
      GODWIT_HOST_LISTEN: `0.0.0.0:${new URL(url).port}`,
      GODWIT_HOST_SECRET: secret,
      LAB_PORT: '8',
    });
    expect(Object.values(own).filter((value) => value.startsWith('godwit/'))).toEqual([secret]);
  }
});

test('the Ingress leads to every route but the probes and metrics, and passes the longest wait and largest body', async (context) => {
  const stack = await stackFor(context, { worker: false });
  const described = (await (await stack.fetch('/openapi.json')).json()).paths;
  const routes = Object.keys(described);
  const { spec, metadata } = (await renderChart(parse(documented)))['Ingress/godwit'];
  const { paths } = spec.rules[0].http;
  const isRouted = (route) =>
    paths.some(({ path, pathType }) => route === path || (pathType === 'Prefix' && route.startsWith(`${path}/`)));
  const unrouted = [...routes, '/', '/portal/inbox', '/docs', '/openapi.json'].filter((route) => !isRouted(route));
  expect(unrouted.sort()).toEqual(['/healthz', '/metrics', '/readyz']);

  const nginx = (name) => Number.parseInt(metadata.annotations[`nginx.ingress.kubernetes.io/${name}`], 10);
  const wait = described['/v1/missions/{id}'].get.parameters.find(({ name }) => name === 'wait');
  expect(nginx('proxy-read-timeout')).toBeGreaterThan(wait.schema.maximum);
  expect(nginx('proxy-body-size') * 2 ** 20).toBeGreaterThanOrEqual(MAX_DOCUMENT_BYTES);
});

test('it installs and upgrades under the restricted Pod Security level with no warning', async (context) => {
  needs(context, 'kube-apiserver', 'etcd');
  const { api, env } = await startCluster();
  const labels = Object.fromEntries(
    ['enforce', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, 'restricted']),
  );
  await api('/api/v1/namespaces', { method: 'POST', body: { metadata: { name: 'agents', labels } } });
  await addServiceMonitors(api);
  const deployment = (name) => api(`/apis/apps/v1/namespaces/agents/deployments/godwit-${name}`);
  const templates = () => Promise.all(['api', 'worker'].map(async (name) => (await deployment(name)).spec.template));

  /** Plays the Job controller meanwhile. Returns what each hook ran, with the configuration that it could mount. */
  async function release(values, failing) {
    const args = ['upgrade', '--install', 'godwit', CHART, '--namespace=agents'];
    const running = helm(args, values, env).catch((error) => error);
    const hooks = [];
    while (!(await Promise.race([running, sleep(50)]))) {
      const { items } = await api('/apis/batch/v1/namespaces/agents/jobs');
      for (const job of items.filter(({ status }) => !status.conditions)) {
        const [command] = containerOf(job).args;
        const mounted = job.spec.template.spec.volumes.find(({ configMap }) => configMap)?.configMap.name;
        const config = mounted && (await api(`/api/v1/namespaces/agents/configmaps/${mounted}`)).data['godwit.yaml'];
        hooks.push(config ? `${command} ${config}` : command);
        await finish(api, job, command !== failing);
      }
    }
    const { code = 0, stderr } = await running;
    return { code, stderr, hooks };
  }
  const clean = (...hooks) => ({ code: 0, stderr: '', hooks });

  expect(await release(everything('# one'))).toEqual(clean('migrate', 'check # one'));
  const first = await templates();
  expect(await release(everything('# two'), 'check')).toMatchObject({ code: 1, hooks: ['migrate', 'check # two'] });
  expect(await templates()).toEqual(first);

  expect(await release(everything('# two'))).toEqual(clean('migrate', 'check # two'));
  const second = await templates();
  for (const index of [0, 1]) expect(second[index]).not.toEqual(first[index]);

  expect(await release({ worker: { replicas: 5 } })).toEqual(clean('migrate'));
  expect([(await deployment('api')).spec.replicas, (await deployment('worker')).spec.replicas]).toEqual([2, 5]);

  const { stderr } = await release({ securityContext: { allowPrivilegeEscalation: true } });
  expect(stderr).toContain('would violate PodSecurity');
});

function finish(api, { metadata }, succeeds) {
  const now = new Date().toISOString();
  const types = succeeds ? ['SuccessCriteriaMet', 'Complete'] : ['FailureTarget', 'Failed'];
  const conditions = types.map((type) => ({ type, status: 'True' }));
  const status = { startTime: now, conditions, ...(succeeds ? { completionTime: now, succeeded: 1 } : { failed: 1 }) };
  return api(`/apis/batch/v1/namespaces/agents/jobs/${metadata.name}/status`, { method: 'PATCH', body: { status } });
}

/** A stand-in for the Prometheus Operator's definition, which takes any fields. */
async function addServiceMonitors(api) {
  const group = 'monitoring.coreos.com';
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const spec = {
    group,
    scope: 'Namespaced',
    names: { kind: 'ServiceMonitor', plural: 'servicemonitors' },
    versions: [{ name: 'v1', served: true, storage: true, schema }],
  };
  const body = { metadata: { name: `servicemonitors.${group}` }, spec };
  await api('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', { method: 'POST', body });
  await expect.poll(() => api(`/apis/${group}/v1/servicemonitors`), { timeout: 30_000 }).toHaveProperty('items');
}
