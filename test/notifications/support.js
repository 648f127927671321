import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { vi } from 'vitest';

export const SECRET = `whsec_${randomBytes(24).toString('base64')}`;

/** Fictional people. Ned has no address. */
const PEOPLE = `id,name,email,manager id,roles
ceo,Cleo Example,ceo@example.com,,
mia,Mia Example,mia@example.com,ceo,
ana,Ana Example,ana@example.com,mia,finance
fay,Fay Example,fay@example.com,ceo,finance
fin,Fin Example,fin@example.com,ceo,finance
ned,Ned Example,,ceo,
`;

/** Imports the people, and returns a client for each. */
export async function hire(stack) {
  await stack.client.directory.import(PEOPLE);
  const ids = PEOPLE.match(/^\w{3}(?=,)/gm);
  return Object.fromEntries(await Promise.all(ids.map(async (id) => [id, await stack.as(id)])));
}

/** What has arrived, and a way to wait for more. */
function inbox() {
  const all = [];
  const arrivals = new EventEmitter().setMaxListeners(0);
  return {
    all,
    add(item) {
      all.push(item);
      arrivals.emit('arrival');
    },
    /** Those that fit, once there are at least `count`. */
    async got(fits, count = 1) {
      while (all.filter(fits).length < count) await once(arrivals, 'arrival');
      return all.filter(fits);
    },
  };
}

/** `answer(hook)` may give `{ status, headers, body }`, and may hold the reply back. */
export async function startReceiver(answer = () => {}) {
  const hooks = inbox();
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const hook = { path: request.url, headers: request.headers, raw, event: JSON.parse(raw || '{}') };
    hooks.add(hook);
    const { status = 204, headers, body } = (await answer(hook)) ?? {};
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    ...hooks,
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** `refuse(mail)` may give an SMTP reply code. `all` holds the refused mails too. */
export async function startMailServer(refuse = () => {}, options = { authOptional: true }) {
  const mails = inbox();
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    ...options,
    async onData(stream, { envelope, user }, done) {
      const parsed = await simpleParser(await buffer(stream));
      const mail = { ...parsed, user, rcpt: envelope.rcptTo.map(({ address }) => address).join() };
      mails.add(mail);
      const responseCode = await refuse(mail);
      done(responseCode ? Object.assign(new Error('Not this one'), { responseCode }) : null);
    },
  });
  server.on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { ...mails, url: `smtp://127.0.0.1:${server.server.address().port}`, close: () => server.close() };
}

/** A mission's deliveries, oldest first, once all that it has announced so far is delivered, failed or skipped. */
export async function deliveriesOf(stack, { id }) {
  const unfinished = `select from outbox where mission_id = $1 and topic = 'notify'
    union all select from deliveries where mission_id = $1 and status = 'pending'`;
  await until(async () => (await stack.sql(unfinished, [id])).length === 0);
  return (await stack.client.deliveries.list({ missionId: id })).items.sort((a, b) => a.seq - b.seq);
}

export const until = (holds) => vi.waitUntil(holds, { timeout: 60_000, interval: 100 });
