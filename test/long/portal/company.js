import { vi } from 'vitest';
import { addSample } from '../../../cli/sample.ts';
import { desk, leaveCorrection, purchase, siteTransfer } from '../../../examples/processes/index.ts';
import { startOffice } from '../../../examples/processes/office/server.ts';
import { startApi } from '../../../runtime/api.ts';
import { parseConfig } from '../../../runtime/config/load.ts';
import { startSharedModel } from '../../support/model.js';
import { startStack } from '../../support/stack.js';
import { chaser, counter, invoicer, mover, payables, refunder, reminders, shipper, tracker } from './agents.js';
import { caps, syncer } from './limits.js';
import { createWindows } from './windows.js';

export const TICKET = 'a-ticket-of-godwit-dev';

/** The sample company with its example processes, behind an API that runs as under `godwit dev`. */
export async function startCompany() {
  const [office, model] = await Promise.all([startOffice(), startSharedModel()]);
  vi.stubEnv('KESTREL_OFFICE_URL', office.url);
  const support = {
    description: 'Helps with orders.',
    instructions: 'Help.',
    model: 'scripted',
    tools: ['docs_search'],
  };
  const config = {
    models: { scripted: { ...model.settings(), price: { input: 3, output: 15 } } },
    agents: { support },
    caps,
    schedules: {
      'leap-day': {
        agent: 'inquiry',
        input: { question: 'Who owns Dispatch?' },
        cron: '0 2 29 2 *',
        zone: 'Europe/Amsterdam',
      },
    },
    channels: {
      portal: { agent: 'desk' },
      help: { agent: 'support' },
      whatsapp: { agent: 'desk' },
      phone: {
        ...{ agent: 'inquiry', notify: false },
        whatsapp: {
          phoneNumberId: '1',
          accessToken: 'a',
          appSecret: 'b',
          verifyToken: 'c',
          apiUrl: 'http://127.0.0.1:1',
        },
      },
    },
    triggers: {
      tickets: {
        verify: { scheme: 'bearer', secret: 'a-token' },
        each: 'tickets',
        rules: [
          { when: 'order', start: 'refunder', key: "'ticket ' & order", input: "{ 'order': order, 'amount': amount }" },
        ],
      },
    },
  };
  const agents = [
    desk,
    leaveCorrection,
    purchase,
    siteTransfer,
    chaser,
    counter,
    invoicer,
    mover,
    payables,
    refunder,
    ...reminders,
    shipper,
    syncer,
    tracker,
  ];
  const stack = await startStack({ agents, config });
  const env = { ...stack.env, GODWIT_PUBLIC_URL: undefined };
  const dev = await startApi(env, parseConfig(config, env), { dev: { ticket: TICKET, sampleOffice: office.url } });
  await addSample(stack.client);

  const people = { admin: Object.assign(stack.client, { key: stack.key }) };
  for (const name of ['mei', 'tomas', 'tunde', 'anika', 'beatriz', 'joost', 'lukasz', 'callum']) {
    people[name] = await stack.as(`kestrel-${name}`);
  }
  const windows = createWindows();

  return {
    stack,
    model,
    people,
    url: dev.url,
    officeUrl: office.url,

    /** A mission that this person submits, once it has stopped. */
    ask: async (who, agent, input) => stack.settled(await people[who].missions.submit({ agent, input })),

    /** A page on which this person, if any, is signed in. */
    async visit(context, who, path, url = dev.url, ...others) {
      const page = await windows.borrow(context, [url, ...others]);
      if (who) await page.request.post(`${url}/v1/session`, { data: { key: people[who].key } });
      await page.goto(`${url}/portal${path}`);
      return page;
    },

    async stop() {
      await windows.close();
      await dev.stop();
      await Promise.all([stack.stop(), office.stop(), model.close()]);
      vi.unstubAllEnvs();
    },
  };
}
