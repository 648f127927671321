import { afterAll, beforeAll, describe } from 'vitest';
import { createLog } from '../../services/log.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { startStack } from '../support/stack.js';
import * as agents from './agents.ts';
import { businessKeyTests } from './keys.js';
import { triggers, triggerTests } from './webhooks.js';

const stack = {};
beforeAll(async () => {
  Object.assign(stack, await startStack({ agents: Object.values(agents), config: { triggers } }));
  stack.db = openDatabase(stack.env.DATABASE_URL, createLog('error'));
});
afterAll(async () => {
  await stack.db.destroy();
  await stack.stop();
});

describe('business keys', () => businessKeyTests(stack));
describe('triggers', () => triggerTests(stack));
