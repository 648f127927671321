import { useState } from 'react';
import { godwit, useAction } from '../connection.ts';
import { differences } from '../rules/difference.ts';
import { capital, ownerNames } from '../rules/words.ts';
import { useSessionText } from '../shell/session.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Select, Text } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Picker } from '../ui/picker.tsx';
import { useSchemaForm } from '../ui/schema-form.tsx';
import { Changes } from '../ui/value.tsx';
import type { Deliberation } from './deliberation.tsx';

const needsReason = (text: string) => (text.trim() ? null : 'Give a reason.');

export function EditDialog({ wait, comment, notice, whyNot, action, decide, show }: Deliberation) {
  const asked = wait.call?.asked ?? wait.call?.input;
  const form = useSchemaForm(wait.schema, asked);
  const changes = differences(asked, form.value);
  return (
    <FormDialog
      title="Edit and approve"
      submit="Approve with changes"
      whyNot={whyNot ?? (changes.length === 0 && form.valid ? 'Change something first.' : undefined)}
      action={action}
      onSubmit={() => form.check() && decide({ decision: 'approve', input: form.value, comment: comment.value })}
      onClose={() => show()}
    >
      {notice}
      {form.fields('Input', action.error)}
      {changes.length > 0 && (
        <section className="well" aria-label="Your changes">
          <h3>Your changes</h3>
          <Changes of={changes} />
          {(wait.quorum ?? 1) > 1 && <small>Anyone who has approved already is asked again.</small>}
        </section>
      )}
      <Text label="Comment" optional {...comment} />
    </FormDialog>
  );
}

export function RejectDialog({ wait, reason, notice, whyNot, action, decide, show }: Deliberation) {
  const verb = wait.kind === 'approval' ? 'Reject' : 'Decline';
  return (
    <FormDialog
      title={`${verb} this request`}
      submit={verb}
      danger
      whyNot={whyNot}
      action={action}
      onSubmit={() => decide({ decision: 'reject', comment: reason.value })}
      onClose={() => show()}
    >
      {notice}
      <Text
        label="Reason"
        hint="The agent is told this, and whoever asked can read it."
        lines={3}
        isRequired
        autoFocus
        validate={needsReason}
        {...reason}
      />
    </FormDialog>
  );
}

export function ReassignDialog({ wait, notice, show, open }: Deliberation & { open: boolean }) {
  const nameOf = useNames();
  const [owners, setOwners] = useState<string[]>([]);
  const unmet = wait.needs?.filter(({ metBy }) => !metBy) ?? [];
  const [chosenNeed, setNeed] = useState<string>();
  const need = unmet.find(({ from }) => from === chosenNeed) ?? unmet[0];
  const [reason, setReason] = useSessionText(`reassignment of ${wait.id}`);
  const reassign = useAction(
    (chosen: string[], once) => godwit.waits.reassign(wait.id, { owners: chosen, reason, need: need?.from }, once),
    () => {
      setReason('');
      show();
    },
  );

  return (
    <FormDialog
      title="Give this to someone else"
      submit="Reassign"
      whyNot={!open ? 'It is settled.' : owners.length > 0 ? undefined : 'Choose who is to decide.'}
      action={reassign}
      onSubmit={() => reassign.mutate(owners)}
      onClose={() => show()}
    >
      {!open && notice}
      {unmet.length > 1 && (
        <Select
          label="In place of"
          options={[
            ...new Map(unmet.toReversed().map((each) => [each.from, capital(ownerNames(each.owners, nameOf))])),
          ].reverse()}
          value={need?.from ?? ''}
          onChange={setNeed}
        />
      )}
      <Picker
        label="New owner"
        hint={`Type a name or a role. They take the place of ${ownerNames((need ?? wait).owners, nameOf) || 'nobody'}.`}
        offers={{ people: 'any', roles: 'known' }}
        many={!need && (wait.quorum ?? 1) > 1}
        value={owners}
        onChange={setOwners}
      />
      <Text
        label="Reason"
        hint="The new owner is told this."
        isRequired
        validate={needsReason}
        value={reason}
        onChange={setReason}
      />
    </FormDialog>
  );
}
