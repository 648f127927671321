// DBOS records each step's result before the next begins.
import { DBOS } from '@dbos-inc/dbos-sdk';
import { serveRounds, work } from '../speed/contender.js';

const mission = DBOS.registerWorkflow(
  async ({ steps, ...each }) => {
    let chars = 0;
    for (let step = 0; step < steps; step++) chars += (await DBOS.runStep(() => work(each), { name: 'work' })).length;
    return chars;
  },
  { name: 'mission' },
);

DBOS.setConfig({ name: 'bench', systemDatabaseUrl: process.env.DATABASE_URL, logLevel: 'error' });
await DBOS.launch();
serveRounds(mission);
