// The module that workers load beside agents.js once they run today's code.
import { defineAgent, file, z } from 'godwit';
import { bothWays, callWorld, Input, script, toolNamed, tools } from '../steps.js';
import { digestOf, SYNC_LIMIT } from './plans.js';

const featured = [
  toolNamed('sync', { limit: { rate: `${SYNC_LIMIT.perSecond}/s`, concurrency: SYNC_LIMIT.atOnce } }),
  toolNamed('grant', { approval: { from: 'role:manager', deadline: '10m' } }),
  toolNamed('scan', {
    input: Input.extend({ file: file() }),
    async run({ file: sent, ...input }, context) {
      const content = await context.files.read(sent);
      const copy = await context.files.create({ name: 'copy.bin', type: sent.type, content });
      return { ...(await callWorld('scan', { ...input, digest: digestOf(content) }, context)), copy };
    },
  }),
];

const serial = defineAgent({ ...script, name: 'serial', version: '1', tools, concurrency: 1 });

const ticker = defineAgent({
  ...{ name: 'ticker', version: '1', tools, input: z.object({}) },
  run: (ctx) => ctx.invoke('note', { id: `tick.${ctx.mission.labels.tick}`, amount: 100 }),
});

export const agents = [
  serial,
  ticker,
  ...bothWays('featured', { ...script, tools: [...tools, ...featured], agents: [serial] }),
];

// The hosted agents name them.
export { tools };
