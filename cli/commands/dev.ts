import type { Command } from 'commander';
import { createClient } from '../../client/index.ts';
import type { RunningDev } from '../../runtime/dev.ts';
import { readDevState, updateDevState } from '../../runtime/dev-state.ts';
import { describeOutcome } from '../describe.ts';
import { follow } from '../follow.ts';
import { describeIndex, followIndexing } from '../index-progress.ts';
import { command, note, type OutputOptions, print } from '../output.ts';
import { addSample, SAMPLE_QUESTION } from '../sample.ts';
import { serve } from '../serve.ts';

export function devCommand(program: Command): void {
  command(program, 'dev', 'run PostgreSQL, Temporal, a worker and the API on this machine').action(
    async (options: OutputOptions) => {
      const { startDev } = await import('../../runtime/dev.ts');
      process.env.GODWIT_LOG_LEVEL ||= 'warn';
      await serve(
        () => startDev(process.env, note),
        async (dev) => {
          if (process.env.GODWIT_SAMPLE !== '0' && !readDevState(process.env).introduced) {
            await introduce(dev, options).catch((error) => note(`The sample could not run: ${error.message}`));
          }
          updateDevState(process.env, { introduced: true });
          const search = describeIndex(await createClient(dev).documents.index());
          const { url, signInUrl, temporalUi, key, dataDir, agents, models, sampleOffice } = dev;
          print(options, { url, signInUrl, temporalUi, key, dataDir, agents, models, sampleOffice }, () =>
            banner(dev, search),
          );
        },
      );
    },
  );
}

async function introduce(dev: RunningDev, { json }: OutputOptions): Promise<void> {
  const client = createClient(dev);
  await addSample(client);
  await followIndexing(client);
  note('\nLoaded Kestrel Freight, a fictional company ("godwit sample remove" removes it).');
  note(`Asking: ${SAMPLE_QUESTION}\n`);
  const { id } = await client.missions.submit({ agent: 'inquiry', input: { question: SAMPLE_QUESTION } });
  const answer = `\n${describeOutcome(await follow(client, id))}`;
  if (json) note(answer);
  else print({}, undefined, () => answer);
}

function banner(dev: RunningDev, search: string): string {
  const { url, signInUrl, temporalUi, key, dataDir, agents, models, reloads, sampleOffice } = dev;
  const inUse = models.map(({ name, api, model }) => `${model} (${api}) as ${name}`).join(', ');
  const reloading = reloads ? ' Saving your code reloads it; a change to the configuration needs a restart.' : '';
  const office = sampleOffice
    ? `\n  Back office  ${sampleOffice}  (the sample company's: see docs/start/processes.md)`
    : '';
  return `
Godwit is ready. Ctrl-C stops it.${reloading}
  Portal       ${signInUrl}
  API          ${url}  (reference at ${url}/docs)
  Temporal UI  ${temporalUi}
  Admin key    ${key}
  Agents       ${agents.join(', ')}
  Model        ${inUse || 'none: set GODWIT_MODEL, with OPENAI_API_KEY or ANTHROPIC_API_KEY'}
  Search       ${search}
  Data         ${dataDir}${office}

In another terminal:
  npx godwit docs add ./your-documents
  npx godwit run inquiry "Your question?"`;
}
