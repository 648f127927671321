// The configuration of the last release, and what today's adds to it.
import { fileURLToPath } from 'node:url';
import { hostCommand } from '../../test/hosts/support.js';
import { CAP, TICK_MS } from './features/plans.js';
import { EXECUTIONS, REPLY_TOKENS, RETRY } from './plans.js';

export const TRIGGER_TOKEN = 'the-token-of-the-chaos-run';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

export function releasedConfig({ model }) {
  const price = { input: 0, output: CAP.usdPerOutputToken * 1e6 };
  return {
    modules: [here('agents.js')],
    models: { default: { ...model, price, maxOutputTokens: REPLY_TOKENS, retry: RETRY } },
  };
}

export function todaysConfig(outside) {
  const released = releasedConfig(outside);
  // It is between 1 and 2 in the morning there, so the cap's day outlasts the run.
  const hours = ((new Date().getUTCHours() + 11) % 24) - 12;
  const zone = `Etc/GMT${hours < 0 ? '' : '+'}${hours}`;
  const rules = EXECUTIONS.map((execution) => `featured-${execution}`).map((start) => ({
    ...{ when: `agent = '${start}'`, start },
    ...{ key: 'labels.plan', input: 'input', labels: 'labels' },
  }));
  return {
    ...released,
    modules: [...released.modules, here('features/agents.js')],
    hosts: { python: hostCommand(here('hosted.py'), { WORLD_URL: outside.worldUrl }) },
    schedules: { ticks: { agent: 'ticker', input: {}, every: `${TICK_MS / 1000}s`, overlap: 'allow' } },
    triggers: {
      plans: {
        verify: { scheme: 'bearer', secret: TRIGGER_TOKEN },
        as: { subject: 'requester', roles: ['member'] },
        rules,
      },
    },
    caps: [{ name: CAP.name, costUsd: CAP.rationUsd, per: 'day', by: 'label:capped', only: 'yes', zone }],
    channels: { slack: { agent: 'loop-stepwise', slack: outside.slack.settings } },
  };
}
