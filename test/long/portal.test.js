// The parts are in files of their own, and run from here so that they share one stack and one browser.
import { afterAll, beforeAll, describe } from 'vitest';
import { absenceTests } from './portal/absence.js';
import { askTests } from './portal/ask.js';
import { batchTests } from './portal/batches.js';
import { startCompany } from './portal/company.js';
import { evaluationTests } from './portal/evaluations.js';
import { fileTests } from './portal/files.js';
import { inboxTests } from './portal/inbox.js';
import { knowledgeTests } from './portal/knowledge.js';
import { limitTests } from './portal/limits.js';
import { missionTests } from './portal/mission.js';
import { pageTests } from './portal/pages.js';
import { scheduleTests } from './portal/schedules.js';

const company = {};
beforeAll(async () => void Object.assign(company, await startCompany()));
afterAll(() => company.stop?.());

describe('the inbox', () => inboxTests(company));
describe('absence', () => absenceTests(company));
describe('a mission', () => missionTests(company));
describe('files', () => fileTests(company));
describe('batches', () => batchTests(company));
describe('evaluations', () => evaluationTests(company));
describe('knowledge and keys', () => knowledgeTests(company));
describe('a schedule', () => scheduleTests(company));
describe('limits and caps', () => limitTests(company));
describe('Ask', () => askTests(company));
describe('every page', () => pageTests(company));
