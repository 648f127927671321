import { afterAll, beforeAll, expect } from 'vitest';
import * as agents from '../fixtures/api-agents.ts';
import { startStack } from '../support/stack.js';

/** One stack for a whole file. The object is filled in before the first test. */
export function sharedStack() {
  const stack = {};
  beforeAll(async () => void Object.assign(stack, await startStack({ agents: Object.values(agents) })));
  afterAll(() => stack.stop());
  return stack;
}

/** The body of a reply that must be a problem document. */
export async function problemOf(replying) {
  const reply = await replying;
  expect(reply.headers.get('content-type')).toMatch(/^application\/problem\+json/);
  const problem = await reply.json();
  expect(problem).toMatchObject({ status: reply.status, code: expect.any(String), detail: expect.any(String) });
  return problem;
}

/** `ok`, or the HTTP status with which the API refused. */
export const statusOf = (request) =>
  request.then(
    () => 'ok',
    (error) => error.status ?? Promise.reject(error),
  );

export const idsOf = ({ items }) => items.map((item) => item.id);

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
