// Bare Temporal: one activity and one insert a step. As with Godwit, results stay out of the history.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import pg from 'pg';
import { serveRounds, work } from '../speed/contender.js';

const { DATABASE_URL, TEMPORAL_ADDRESS: address } = process.env;
const taskQueue = 'bare';

const pool = new pg.Pool({ connectionString: DATABASE_URL });
await pool.query('create table steps (mission text, place integer, result text, primary key (mission, place))');

async function step(mission, place, each) {
  const result = await work(each);
  await pool.query('insert into steps values ($1, $2, $3) on conflict do nothing', [mission, place, result]);
  return result.length;
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  activities: { step },
  maxConcurrentActivityTaskExecutions: 1000,
  workflowsPath: fileURLToPath(new URL('./temporal-workflow.js', import.meta.url)),
});
worker.run();

const { workflow } = new Client({ connection: await Connection.connect({ address }) });
serveRounds((shape) => workflow.execute('mission', { taskQueue, workflowId: crypto.randomUUID(), args: [shape] }));
