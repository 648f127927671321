// The simulated users of these features: an uploader, a system that sends webhooks, a manager in Slack, and an admin who raises the cap.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, ConnectionError } from 'godwit/client';
import { dmOf } from '../../../test/chat/slack.js';
import { TRIGGER_TOKEN } from '../config.js';
import { startOf } from '../plans.js';
import { raisesFrom } from '../raises.js';
import { CAP, contentOf, digestOf } from './plans.js';

const MANAGER = 'U0MANAGER1';
const LOOK_MS = 300;

/** Makes a bare `fetch` fail as the client does. */
async function answerTo(request) {
  const lost = (cause) => Promise.reject(new ConnectionError(cause.message));
  const response = await request.catch(lost);
  const text = await response.text().catch(lost);
  if (response.ok) return text;
  throw new ApiError({ status: response.status, detail: text });
}

/** `told` gains the cap's `raises`, and the digests of the `copies` that tools made. */
export function hireForFeatures({ url, slack, admin, requester, insist, told, signal }) {
  Object.assign(told, { raises: [], copies: [] });
  const capRaises = raisesFrom(CAP.rationUsd);

  function deliver(plan) {
    return insist(async ({ idempotencyKey }) => {
      const headers = {
        authorization: `Bearer ${TRIGGER_TOKEN}`,
        'content-type': 'application/json',
        'idempotency-key': idempotencyKey,
      };
      const request = fetch(`${url}/v1/triggers/plans`, {
        method: 'POST',
        headers,
        body: JSON.stringify(startOf(plan)),
      });
      const [item] = JSON.parse(await answerTo(request)).items;
      if (item.error) throw new Error(`The trigger refused ${plan.id}: ${JSON.stringify(item.error)}`);
      return { id: item.missionIds[0] };
    });
  }

  return {
    hireManager: () =>
      insist(() => admin.directory.import(`id,name,roles,aliases\nboss,A Boss,manager,slack:${MANAGER}\n`)),

    async attachFiles({ rounds }) {
      for (const { input } of rounds.flat().filter(({ tool }) => tool === 'scan'))
        input.file = await insist(() => requester.files.put({ name: 'sent.bin', content: contentOf(input.id) }));
    },

    /** Two deliveries race for one key. The mission cannot end, and so free its key, before the event that follows both. */
    async trigger(plan) {
      const [mission] = await Promise.all([deliver(plan), deliver(plan)]);
      await insist((once) => requester.events.send({ name: 'go', key: plan.id }, once));
      return mission;
    },

    /** Godwit's reply to a press says only that it was received. So each is noted as accepted, and must be in the ledger. */
    async press({ id: waitId, missionId, call }, verdict) {
      const find = () => slack.to(dmOf(MANAGER)).findLast(({ buttons }) => buttons[0]?.token.endsWith(waitId));
      while (!find()) await sleep(LOOK_MS, undefined, { signal });
      const action = slack.action(MANAGER, find(), verdict === 'approve' ? 'Approve' : 'Reject');
      const decision = { waitId, missionId, call, request: { decision: verdict }, sentAt: Date.now(), inChat: true };
      told.decisions.push(decision);
      await insist(() => answerTo(slack.send(`${url}/v1/channels/slack`, action)));
      decision.accepted = true;
    },

    raiseCap: () =>
      capRaises(async (before) => {
        const costUsd = Number((before + CAP.rationUsd).toFixed(3));
        told.raises.push({ costUsd, sentAt: Date.now() });
        await insist((once) => admin.caps.raise(CAP.name, { costUsd }, once));
        return costUsd;
      }),

    async stopSchedule() {
      told.pausedAt = Date.now();
      await insist((once) => admin.schedules.pause('ticks', {}, once));
    },

    async downloadCopies(ledgers) {
      for (const { input, result } of Object.values(ledgers)
        .flat()
        .filter((entry) => entry.result?.copy)) {
        const read = async () => digestOf(Buffer.from(await (await admin.files.get(result.copy)).arrayBuffer()));
        told.copies.push({ id: input.id, digest: await insist(read).catch(({ message }) => message) });
      }
    },
  };
}
