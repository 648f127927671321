import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, readJson } from '../../scripts/sources.js';

test("the package's dependencies are what its code imports, and the pins that keep Node.js 20 supported", () => {
  const imported = ['dist', 'examples/processes']
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(folder, path)))
    .filter((path) => /^dist\/(?!portal\/|workflows\/bundle).*\.js$|^examples\/processes\/.*\.ts$/.test(path))
    .map((path) => readFileSync(join(ROOT, path), 'utf8'))
    .flatMap((code) => [...code.matchAll(/(?:\bfrom |\bimport[ (])'(?!node:|godwit)((?:@[\w-]+\/)?\w[\w.-]*)[/']/g)])
    .map(([, name]) => name);
  const [forTypes, pins] = [['@temporalio/common'], ['@fastify/static', 'light-my-request']];
  expect(new Set([...imported, ...forTypes, ...pins])).toEqual(
    new Set(Object.keys(readJson('package.json').dependencies)),
  );
});
