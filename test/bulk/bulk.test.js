// The parts are in files of their own, and run from here so that they share one stack.
import { afterAll, beforeAll, describe } from 'vitest';
import { startStack } from '../support/stack.js';
import * as agents from './agents.ts';
import { batchTests } from './batches.js';
import { filterTests } from './filters.js';
import { labelTests } from './labels.js';

const stack = {};
beforeAll(async () => void Object.assign(stack, await startStack({ agents: Object.values(agents).flat() })));
afterAll(() => stack.stop());

describe('the list', () => filterTests(stack));
describe('labels added later', () => labelTests(stack));
describe('a batch', () => batchTests(stack));
