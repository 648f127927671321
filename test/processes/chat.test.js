import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { startChatAdapter } from '../../examples/processes/chat/adapter.ts';

const secretOf = (word) => `whsec_${Buffer.from(word.repeat(8)).toString('base64')}`;

test('the adapter posts a signed webhook once, refuses any other, and has a failed post sent again', async (context) => {
  const posts = [];
  let chatIsDown = true;
  const adapter = await startChatAdapter({
    secret: secretOf('ours'),
    post(post) {
      if (chatIsDown) throw new Error('Chat is down.');
      posts.push(post);
    },
  });
  context.onTestFinished(adapter.stop);
  const wait = { id: 'w', kind: 'approval', revision: 2, owners: ['role:finance'], reason: 'Desks?' };
  const body = JSON.stringify({ id: 'e', type: 'wait.reminded', wait });
  async function deliver(word) {
    const at = new Date();
    const headers = {
      'webhook-id': 'e',
      'webhook-timestamp': Math.floor(at / 1000),
      'webhook-signature': new Webhook(secretOf(word)).sign('e', at, body),
    };
    return (await fetch(adapter.webhookUrl, { method: 'POST', headers, body })).status;
  }

  expect(await deliver('ours')).toBe(503);
  chatIsDown = false;
  expect([await deliver('other'), posts]).toEqual([401, []]);
  expect([await deliver('ours'), await deliver('ours')]).toEqual([204, 204]);
  expect(posts).toEqual([{ to: 'role:finance', text: 'Reminder: Desks?', buttons: { waitId: 'w', revision: 2 } }]);
});
