import { startModelServer } from 'godwit/testing';
import { EXECUTIONS } from './stack.js';

/**
 * One model server for many missions at once. `script(replies)` returns a goal with a tag in it, and the replies go to
 * requests whose first message holds that tag. `replies` is a list, or a function of the request and its number.
 */
export async function startSharedModel(options) {
  const scripts = new Map();
  const server = await startModelServer((request) => {
    const script = scripts.get(/<<\d+>>/.exec(request.messages[0].text)?.[0]);
    const turn = script.requests.push(request) - 1;
    const reply = Array.isArray(script.replies) ? script.replies[turn] : script.replies(request, turn);
    return reply ?? { status: 400, message: 'The script has run out.' };
  }, options);
  return {
    ...server,
    script(replies, text = 'Help me.') {
      const tag = `<<${scripts.size}>>`;
      scripts.set(tag, { replies, requests: [] });
      return { goal: `${tag} ${text}`, requests: scripts.get(tag).requests };
    },
  };
}

/** The `agents:` of a configuration, with each under both executions, named NAME-stepwise and NAME-blackbox. */
export function declareBothWays(agents) {
  const entries = Object.entries(agents).flatMap(([name, agent]) =>
    EXECUTIONS.map((execution) => [`${name}-${execution}`, { instructions: 'Be of use.', ...agent, execution }]),
  );
  return Object.fromEntries(entries);
}

export const calling = (name, input, id) => ({ calls: [{ name, input, id }] });

/** The results that a request brings for the calls just before it. */
export const resultsIn = ({ messages }) =>
  messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
