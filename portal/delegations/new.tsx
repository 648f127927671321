import { useState } from 'react';
import type { DelegationRequest } from '../../client/index.ts';
import { godwit, useAction } from '../connection.ts';
import { fromLocalTime } from '../rules/local-time.ts';
import { isAdmin } from '../rules/rights.ts';
import { useCaller } from '../shell/session.ts';
import { announce } from '../ui/announcement.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Text } from '../ui/fields.tsx';
import { Picker } from '../ui/picker.tsx';

export function NewDelegationDialog({ onClose }: { onClose(): void }) {
  const admin = isAdmin(useCaller());
  const [[owner], setOwner] = useState<string[]>([]);
  const [[to], setTo] = useState<string[]>([]);
  const [from, setFrom] = useState('');
  const [until, setUntil] = useState('');
  const make = useAction(
    (request: DelegationRequest, once) => godwit.delegations.create(request, once),
    () => {
      announce('The delegation is set.');
      onClose();
    },
  );

  function whyTooEarly(end: string): string | null {
    if (Date.parse(end) <= Date.now()) return 'Choose a time in the future.';
    return Date.parse(end) <= Date.parse(from) ? 'Choose a time after the start.' : null;
  }

  return (
    <FormDialog
      title="New delegation"
      submit="Delegate"
      whyNot={to ? undefined : 'Choose who stands in.'}
      action={make}
      onSubmit={() =>
        to && make.mutate({ owner, to, from: fromLocalTime(from) || undefined, until: fromLocalTime(until) })
      }
      onClose={onClose}
    >
      {admin && (
        <Picker
          label="Who is away"
          hint="Leave this empty for yourself."
          offers={{ people: 'any' }}
          value={owner ? [owner] : []}
          onChange={setOwner}
        />
      )}
      <Picker
        label="Who stands in"
        hint="They can read and decide the same waits, and both names are recorded."
        offers={{ people: 'any' }}
        value={to ? [to] : []}
        onChange={setTo}
      />
      <Text
        label="From"
        optional
        hint="Now, if you leave it empty."
        type="datetime-local"
        value={from}
        onChange={setFrom}
      />
      <Text label="Until" type="datetime-local" isRequired validate={whyTooEarly} value={until} onChange={setUntil} />
    </FormDialog>
  );
}
