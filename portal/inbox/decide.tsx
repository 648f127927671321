import { Check, Pencil } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Wait } from '../../client/index.ts';
import { type Choice, fewChoicesOf } from '../rules/field.ts';
import { isBarred, mayReassign, owns, whyNotApprove } from '../rules/rights.ts';
import { listed, ownerNames, visible } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Button } from '../ui/button.tsx';
import { Form, Text } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { useSchemaForm } from '../ui/schema-form.tsx';
import { ActionNote, Notice } from '../ui/states.tsx';
import { type Deliberation, useDeliberation } from './deliberation.tsx';
import { EditDialog, ReassignDialog, RejectDialog } from './dialogs.tsx';

/**
 * The user's actions on a wait. Once it is settled, they stay only if the user had begun one. `inPlace` is for a
 * conversation: a question with few answers has a button for each, and reassigning is left to the inbox.
 */
export function Decide({ wait, open, inPlace }: { wait: Wait; open: boolean; inPlace?: boolean }) {
  const [caller, nameOf] = [useCaller(), useNames()];
  const deliberation = useDeliberation(wait, open);
  const { dialog, show, begun } = deliberation;
  if (wait.kind === 'time' || !(open || begun)) return null;
  if (wait.kind === 'message') {
    return (
      <Notice tone="info">
        A message on its thread answers this.{' '}
        <Link href={`/missions/${wait.missionId}?tab=messages`}>Open the thread</Link>
      </Notice>
    );
  }

  const choices = inPlace && wait.kind === 'answer' ? fewChoicesOf(wait.schema) : [];
  const reassign = open && !inPlace && mayReassign(caller, wait) && (
    <Button look="quiet" onPress={() => show('reassign')}>
      Reassign…
    </Button>
  );
  const reject = open && wait.kind !== 'blocked' && (
    <Button look={choices.length > 0 ? 'quiet' : undefined} onPress={() => show('reject')}>
      {wait.kind === 'approval' ? 'Reject…' : 'Decline…'}
    </Button>
  );
  const edit = open && wait.call && !isBarred(caller, wait) && (
    <Button onPress={() => show('edit')}>
      <Pencil />
      Edit…
    </Button>
  );
  // A dialog shows its own notices.
  const behind = dialog
    ? { ...deliberation, notice: false as const, action: { error: null, isPending: false } }
    : deliberation;

  const standsInFor = open ? (wait.you?.standsInFor ?? []) : [];

  return (
    <div className="decide">
      {standsInFor[0] && (
        <p className="muted">You stand in for {listed(standsInFor.map(nameOf))}. Both names are recorded.</p>
      )}
      {!owns(caller, wait) ? (
        <Notice tone="plain" action={reassign}>
          {wait.you?.whyNot ??
            (wait.owners.length > 0
              ? `Only ${ownerNames(wait.owners, nameOf)} can decide this.`
              : 'This is answered by another system.')}
        </Notice>
      ) : wait.kind === 'approval' ? (
        <Approve {...behind}>
          {edit}
          {reject}
          {reassign}
        </Approve>
      ) : choices.length > 0 ? (
        <Choose {...behind} choices={choices}>
          {reject}
        </Choose>
      ) : (
        <Answer {...behind}>
          {reject}
          {reassign}
        </Answer>
      )}
      {dialog === 'edit' && <EditDialog {...deliberation} />}
      {dialog === 'reject' && <RejectDialog {...deliberation} />}
      {dialog === 'reassign' && <ReassignDialog {...deliberation} open={open} />}
    </div>
  );
}

/** Not a form, so that pressing Enter in the comment never approves. */
function Approve({ wait, comment, notice, whyNot, action, decide, children }: Deliberation & { children: ReactNode }) {
  const barred = whyNotApprove(useCaller(), wait);
  return (
    <div className="stack">
      {notice}
      {(!barred || comment.value) && <Text label="Comment" optional {...comment} />}
      <ActionNote of={action} />
      <div className="row">
        <Button
          look="primary"
          whyNot={wait.status === 'open' ? (barred ?? whyNot) : whyNot}
          isPending={action.isPending}
          onPress={() => decide({ decision: 'approve', comment: comment.value })}
        >
          <Check />
          Approve
        </Button>
        {children}
      </div>
    </div>
  );
}

function Choose({
  choices,
  notice,
  whyNot,
  action,
  decide,
  children,
}: Deliberation & { choices: Choice[]; children: ReactNode }) {
  return (
    <div className="stack">
      {notice}
      <ActionNote of={action} />
      {!whyNot && (
        <div className="choices" aria-busy={action.isPending}>
          {Object.entries(choices).map(([place, { label, value }]) => (
            <Button key={place} onPress={() => decide({ decision: 'answer', value })}>
              {visible(label)}
            </Button>
          ))}
          {children}
        </div>
      )}
    </div>
  );
}

function Answer({ wait, notice, whyNot, action, decide, children }: Deliberation & { children: ReactNode }) {
  const form = useSchemaForm(wait.schema);
  return (
    <Form onSubmit={() => !whyNot && form.check() && decide({ decision: 'answer', value: form.value ?? null })}>
      {notice}
      {form.fields(wait.kind === 'blocked' ? 'What should happen' : 'Your answer', action.error)}
      <ActionNote of={action} />
      <div className="row">
        <Button type="submit" look="primary" whyNot={whyNot} isPending={action.isPending}>
          Send answer
        </Button>
        {children}
      </div>
    </Form>
  );
}
