import { once } from 'node:events';
import { createServer } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { calling } from '../support/model.js';
import { startProxy } from '../support/proxy.js';
import { EXECUTIONS, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { decode, flawsOf, spansOf, startReceiver, totalsOf } from '../telemetry/receiver.js';
import { named, office, scrape } from '../telemetry/support.js';

const PATIENT = { timeout: 60_000 };
const modules = [fileURLToPath(new URL('../telemetry/agents.ts', import.meta.url))];

async function setUp(context, script, { env = (receiver) => receiver.env, worker, answer, ...more } = {}) {
  const [receiver, model, world] = [
    await startReceiver(),
    await startModelServer(script),
    await worldFor(context, answer),
  ];
  context.onTestFinished(() => Promise.all([receiver.close(), model.close()]));
  const config = office(model, world, { engine: { heartbeatTimeout: '2s' }, ...more });
  return { receiver, model, stack: await stackFor(context, { config, env: await env(receiver), worker }) };
}

async function approve(stack, { waits }) {
  await (await stack.as('fay', ['finance'])).waits.decide(waits[0].id, { decision: 'approve' });
}

test.for(EXECUTIONS)(
  'through kills in mid-export, in a wait and in mid-stream, there is one whole trace and its totals agree (%s)',
  async (execution, context) => {
    let worker;
    const replace = async (start) => {
      await (await worker).kill();
      worker = start();
    };
    async function* dying() {
      yield 'Half an ans';
      // A kill between a request and its cursor's move would rightly repeat the request.
      const behind = () => stack.sql('select from cursors join missions on id = mission_id where seq < head');
      await context.expect.poll(behind, PATIENT).toEqual([]);
      await replace(stack.startWorker);
      await new Promise(() => {});
    }
    const lost = { input: 50, output: 3 };
    const script = [calling('lookup', {}), calling('refund', {}), { text: dying(), usage: lost }, 'Refunded.'];
    const env = (receiver) => ({ ...receiver.env, LANGFUSE_TIMEOUT: '2' });
    const { stack, receiver, model } = await setUp(context, script, { env, worker: false });
    const exporting = gate();
    receiver.answer = () => exporting.open() ?? new Promise(() => {});
    worker = await stack.spawn('worker');

    const waiting = await stack.run(`clerk-${execution}`, { goal: 'Refund A1.' });
    await exporting.opened;
    await replace(() => stack.spawn('worker'));
    receiver.answer = () => {};
    await approve(stack, waiting);
    const [{ usage, estimated }, spans] = await Promise.all([stack.ended(waiting), receiver.trace(waiting)]);

    expect(flawsOf(spans)).toEqual([]);
    expect(new Set(receiver.spans.map(({ traceId }) => traceId))).toEqual(new Set([waiting.traceId]));
    expect(spans.filter(({ failed }) => failed)).toEqual([]);
    expect(named(spans, 'wait: refund').metadata.status).toBe('approved');
    const known = (meter) => usage[meter] - estimated[meter];
    const totals = totalsOf(spans);
    expect(totals).toEqual({
      inputTokens: known('inputTokens'),
      outputTokens: known('outputTokens'),
      costUsd: expect.closeTo(known('costUsd'), 9),
    });
    expect(model.tally).toEqual({
      calls: spans.filter(({ type, metadata }) => type === 'generation' || metadata.estimated).length,
      inputTokens: totals.inputTokens + lost.input,
      outputTokens: totals.outputTokens + lost.output,
    });
    expect([estimated.modelCalls, usage.modelCalls]).toEqual([1, model.tally.calls]);
  },
);

test('missions end while Langfuse is down, and then two workers send all but what was erased, once', async (context) => {
  let line;
  async function env(receiver) {
    line = await startProxy('127.0.0.1', receiver.port);
    context.onTestFinished(line.close);
    line.cut();
    return { ...receiver.env, LANGFUSE_BASE_URL: `http://127.0.0.1:${line.port}`, LANGFUSE_TIMEOUT: '2' };
  }
  const script = ({ messages }) => (messages.length < 9 ? calling('lookup', { turn: messages.length }) : 'Found.');
  const { stack, receiver } = await setUp(context, script, { env, answer: () => 'é'.repeat(40_000) });
  await stack.startWorker();
  const [erased, ...missions] = await Promise.all(
    [1, 2, 3, 4, 5].map(() => stack.run('clerk-blackbox', { goal: 'Go.' })),
  );
  expect(missions.map(({ status }) => status)).toEqual(Array(4).fill('completed'));
  await stack.client.missions.rate(erased.id, { value: false });
  await stack.client.missions.rate(missions[0].id, { value: true });
  await stack.fetch(`/v1/missions/${erased.id}`, { method: 'DELETE' });
  const backlog = (...counts) =>
    Object.fromEntries(
      ['langfuse', 'scores', 'deletions'].map((q, i) => [`godwit_export_backlog{queue="${q}"}`, counts[i]]),
    );
  await expect.poll(() => scrape(stack), PATIENT).toMatchObject(backlog(4, 1, 1));
  expect((await scrape(stack))['godwit_export_lag_seconds{queue="langfuse"}']).toBeGreaterThan(0);

  line.restore();
  await expect.poll(() => scrape(stack), PATIENT).toMatchObject(backlog(0, 0, 0));
  for (const mission of missions)
    expect([flawsOf(receiver.of(mission)), receiver.of(mission).length]).toEqual([[], 11]);
  expect([receiver.of(erased), receiver.scores.size, receiver.deleted[0]]).toEqual([[], 1, erased.traceId]);
  expect(Math.max(...receiver.requests.map(({ size }) => size))).toBeLessThan(1_000_000);
  expect(await stack.sql('select from cursors')).toEqual([]);
});

test('a refused span holds up no other mission, and spans that land after an erasure are deleted', async (context) => {
  const { stack, receiver } = await setUp(context, () => 'Hello.');
  const held = gate();
  receiver.answer = ({ spans }) => (spans.some(({ input }) => input?.includes('POISON')) ? 400 : undefined);
  const [bad, good] = await Promise.all(['POISON', 'Hi.'].map((goal) => stack.run('clerk-stepwise', { goal })));
  expect([flawsOf(await receiver.trace(good)), receiver.of(bad)]).toEqual([[], []]);
  receiver.answer = () => {};
  expect(flawsOf(await receiver.trace(bad))).toEqual([]);

  const arrived = gate();
  receiver.answer = ({ spans }) => (spans.length > 0 ? (arrived.open() ?? held.opened) : undefined);
  const late = await stack.run('clerk-stepwise', { goal: 'Hi.' });
  await arrived.opened;
  await stack.fetch(`/v1/missions/${late.id}`, { method: 'DELETE' });
  await receiver.until(() => receiver.deleted.length === 1);
  held.open();
  await receiver.until(() => receiver.deleted.length === 2);
  expect(receiver.requests.at(-1).body).toEqual({ traceIds: [late.traceId] });
});

test('with tracing off a mission has no cursor, and one that is open when it is turned on is sent whole', async (context) => {
  const script = ['Hello.', calling('refund', {}), 'Refunded.'];
  const { stack, receiver } = await setUp(context, script, { env: () => ({}) });
  const past = await stack.run('clerk-stepwise', { goal: 'Hi.' });
  const waiting = await stack.run('clerk-stepwise', { goal: 'Refund A1.' });
  await stack.client.missions.rate(past.id, { value: true });
  expect(await stack.sql('select from cursors union all select from scores where due_at is not null')).toEqual([]);

  await stack.startWorker({ env: receiver.env });
  await approve(stack, waiting);
  expect([(await receiver.trace(waiting))[0].name, receiver.of(past)]).toEqual(['started', []]);
});

test("a collector gets the trace with a tool's own spans, and neither it nor Langfuse the other's key", async (context) => {
  const collector = await startReceiver();
  context.onTestFinished(collector.close);
  const { stack, receiver } = await setUp(context, [], { worker: false, modules });
  await stack.spawn('worker', {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=fictional',
    OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
    OTEL_SERVICE_NAME: 'agents',
    OTEL_BSP_SCHEDULE_DELAY: '50',
  });
  const mission = await stack.run('inspector');
  const [spans, inLangfuse] = await Promise.all([collector.trace(mission), receiver.trace(mission)]);
  const own = await collector.until(() => named(collector.of(mission), 'own span'));

  const step = named(spans, 'inspect');
  expect([own.parentSpanId, mission.result]).toEqual([step.spanId, `00-${mission.traceId}-${step.spanId}-01`]);
  expect(step).toMatchObject({
    attributes: named(inLangfuse, 'inspect').attributes,
    resource: { 'service.name': 'agents' },
  });
  const headersAt = ({ requests: [{ headers }] }) => [
    headers['content-type'],
    headers['x-team'],
    !!headers.authorization,
  ];
  expect([collector, receiver].map(headersAt)).toEqual([
    ['application/x-protobuf', 'fictional', false],
    ['application/json', undefined, true],
  ]);
});

test('a collector may speak gRPC', async (context) => {
  const spans = [];
  const server = createServer(async (request, response) => {
    // A message has five bytes before it: whether it is compressed, and its length.
    spans.push(...spansOf(decode((await buffer(request)).subarray(5))));
    response.writeHead(200, { 'content-type': 'application/grpc' }).addTrailers({ 'grpc-status': '0' });
    response.end(Buffer.alloc(5));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = () => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
  const { stack } = await setUp(context, ['Hello.'], { env });
  await stack.run('clerk-stepwise', { goal: 'Hi.' });
  await expect.poll(() => stack.sql('select from cursors'), PATIENT).toEqual([]);
  expect(spans.map(({ type }) => type)).toEqual(['event', 'generation', 'agent']);
});
