import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, fetch } from 'undici';
import { onTestFinished, vi } from 'vitest';
import { withPorts } from '../../runtime/local/ports.ts';
import { tempFolder } from '../local/stack.js';

/** A kube-apiserver and its etcd on loopback, which end with the test. It has no nodes and no controllers. */
export function startCluster() {
  return withPorts(async (pick) => {
    const folder = tempFolder();
    const file = (name, text) => {
      writeFileSync(join(folder, name), text);
      return join(folder, name);
    };
    const [store, peers, port] = await Promise.all([pick(0), pick(0), pick(0)]);
    const [etcd, server, token] = [`http://127.0.0.1:${store}`, `https://127.0.0.1:${port}`, randomUUID()];
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const key = file('accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
    const certificate = join(folder, 'apiserver.crt');

    const ended = Promise.race([
      run('etcd', {
        'data-dir': join(folder, 'etcd'),
        'listen-client-urls': etcd,
        'advertise-client-urls': etcd,
        'listen-peer-urls': `http://127.0.0.1:${peers}`,
        'initial-advertise-peer-urls': `http://127.0.0.1:${peers}`,
        'initial-cluster': `default=http://127.0.0.1:${peers}`,
      }),
      run('kube-apiserver', {
        'etcd-servers': etcd,
        'bind-address': '127.0.0.1',
        'advertise-address': '127.0.0.1',
        'secure-port': port,
        'cert-dir': folder,
        'token-auth-file': file('tokens.csv', `${token},admin,admin,system:masters\n`),
        'service-account-issuer': server,
        'service-account-key-file': key,
        'service-account-signing-key-file': key,
        'service-cluster-ip-range': '10.0.0.0/24',
        'endpoint-reconciler-type': 'none',
      }),
    ]);

    let dispatcher;
    async function api(path, { method = 'GET', body } = {}) {
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
      const headers = { authorization: `Bearer ${token}`, 'content-type': type };
      const response = await fetch(server + path, { method, headers, dispatcher, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
      return text.startsWith('{') ? JSON.parse(text) : text;
    }
    const answers = () => {
      dispatcher = new Agent({ connect: { ca: readFileSync(certificate) } });
      return api('/readyz');
    };
    await Promise.race([ended, vi.waitFor(answers, { timeout: 120_000, interval: 250 })]);

    const kubeconfig = {
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': certificate } }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    };
    return { api, env: { KUBECONFIG: file('kubeconfig', JSON.stringify(kubeconfig)), HOME: folder } };
  });
}

/** Rejects with the end of its log when it exits. */
async function run(program, flags) {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (data) => {
    log = (log + data).slice(-2000);
  });
  const exited = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  await exited;
  throw new Error(`${program} exited:\n${log}`);
}
