import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import { visible } from '../../domain/base/text.ts';
import type { ChatPress } from '../../domain/chat/event.ts';
import { decisionOf, readToken } from '../../domain/view/press.ts';
import { decide } from '../../domain/waits/decision.ts';
import { describeNeeded, describeSettled, nameIn } from '../../domain/waits/describe.ts';
import { DecisionRequest, type Wait } from '../../domain/waits/wait.ts';
import { decideWait } from '../missions/decisions.ts';
import { noteConversation } from '../store/queries/chat-contacts.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import { getWait } from '../store/queries/waits.ts';
import type { Acting, Result } from './handle.ts';

const COMMENT_WITHIN = '10m';

/** A press is the ordinary decision command, on the revision that its card showed. A refusal says what has happened since. */
export async function takePress(
  acting: Acting,
  event: Pick<ChatPress, 'token' | 'comment' | 'commentFollows'>,
): Promise<Result> {
  const { tx, channel, sender, contact } = acting;
  const press = readToken(event.token);
  if (!press) throw new Problem('invalid', 'This button decides nothing.');
  const wait = await getWait(tx, sender, press.waitId, { toAct: true }).catch((error) => {
    throw error instanceof Problem
      ? new Problem('forbidden', 'This is not yours to decide, or it no longer exists.')
      : error;
  });
  const { missionId } = wait;
  if (wait.status !== 'open') throw new Problem('wait_settled', `Nothing was changed: ${describeSettled(wait)}`);
  if (wait.revision !== press.revision) throw new Problem('wait_revised', describeEdit(wait));
  const { data: request } = DecisionRequest.safeParse(decisionOf(press, wait, event.comment?.trim() || undefined));
  if (!request) throw new Problem('invalid', 'Nothing was changed: the reason is too long.');

  if (event.commentFollows) {
    // Only to be refused now, and not after the reason has been typed.
    decide(wait, await withDelegators(tx, sender), request);
    await noteConversation(tx, {
      ...contact,
      rejecting: { token: event.token, until: clock.now() + toMs(COMMENT_WITHIN) },
    });
    const text = 'Send the reason as your next message, within 10 minutes. Until then it is not rejected.';
    return { outcome: 'noted', missionId, replies: [{ text }] };
  }
  await decideWait(tx, sender, wait.id, request);
  const now = await getWait(tx, sender, wait.id);
  const said =
    now.status === 'open'
      ? visible(`You approved ${now.label}. It still needs ${describeNeeded(now)}.`)
      : describeSettled(now);
  // Elsewhere the card itself changes.
  return { outcome: 'decided', missionId, said, replies: channel.platform.update ? [] : [{ text: said }] };
}

function describeEdit(wait: Wait): string {
  const editor = wait.decisions.findLast((decision) => 'input' in decision)?.by;
  const who = editor ? ` by ${nameIn(wait, editor)}` : '';
  return visible(
    `Nothing was changed: ${wait.label} was edited${who} after that card. Read the new version, and decide on that.`,
  );
}
