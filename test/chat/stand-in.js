import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * What the stand-ins for Slack, Teams and WhatsApp share. `answer` gives `{ status, headers, body }`. An error that it
 * throws is a request that the platform would refuse, and is kept in `faults`.
 */
export async function startStandIn(answer) {
  const changes = new EventEmitter().setMaxListeners(0);
  const standIn = {
    /** Each is `{ id, to, said, buttons, raw, edits }`: `said` is all the text that a person would read. */
    messages: [],
    faults: [],
    /** Replies to give instead of posting the next messages to a conversation. */
    refusals: new Map(),
    to: (conversation) => standIn.messages.filter(({ to }) => to === conversation),
    /** The first message to a conversation that says this, waiting for it if need be. */
    async told(conversation, words) {
      const find = () =>
        standIn.to(conversation).find(({ said }) => (words.test ? words.test(said) : said.includes(words)));
      const signal = AbortSignal.timeout(60_000);
      while (!find()) {
        await once(changes, 'change', { signal }).catch(() => {
          const said = standIn.to(conversation).map((message) => message.said);
          throw new Error(`Nothing said ${words}: ${JSON.stringify({ said, faults: standIn.faults })}`);
        });
      }
      return find();
    },
  };
  const server = createServer(async (request, response) => {
    const asked = {
      method: request.method,
      url: new URL(request.url, standIn.url),
      headers: request.headers,
      body: await text(request),
    };
    let reply;
    try {
      reply = await answer(asked, standIn);
    } catch (error) {
      standIn.faults.push(`${request.url}: ${error.message}`);
      reply = { status: 400, body: { error: error.message } };
    }
    const { status = 200, headers, body = {} } = reply;
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
    changes.emit('change');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(standIn, {
    server,
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}

export function demand(holds, rule) {
  if (!holds) throw new Error(rule);
}

export const fits = (text, most) => typeof text === 'string' && text.length > 0 && text.length <= most;

/** Every object in a tree, the root first. */
export function nodesOf(tree) {
  if (typeof tree !== 'object' || tree === null) return [];
  return [...(Array.isArray(tree) ? [] : [tree]), ...Object.values(tree).flatMap(nodesOf)];
}

export const press = ({ buttons }, label) => buttons.find((button) => button.label === label).token;
