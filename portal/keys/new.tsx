import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { godwit, useAction } from '../connection.ts';
import { Button } from '../ui/button.tsx';
import { Dialog, FormDialog } from '../ui/dialog.tsx';
import { Check, Select, Text } from '../ui/fields.tsx';
import { Picker } from '../ui/picker.tsx';
import { Notice } from '../ui/states.tsx';

const ROLES = {
  member: 'starts missions, and sees their own',
  operator: 'sees every mission, and steps in',
  admin: 'also manages keys and the directory',
  auditor: 'reads everything, and changes nothing',
  channel: 'a chat or mail system that speaks for people',
};

const LIFETIMES: [string, string][] = [
  ['', 'Never'],
  ['7d', 'In 7 days'],
  ['30d', 'In 30 days'],
  ['90d', 'In 90 days'],
  ['365d', 'In a year'],
];

export function NewKeyDialog({ onClose }: { onClose(): void }) {
  const [[holder], setHolder] = useState<string[]>([]);
  const [builtIn, setBuiltIn] = useState(['member']);
  const [others, setOthers] = useState<string[]>([]);
  const [lifetime, setLifetime] = useState('');
  const roles = [...new Set([...builtIn, ...others.map((role) => role.slice('role:'.length))])];
  const make = useAction((subject: string, once) =>
    godwit.keys.create({ subject, roles, expiresAt: lifetime || undefined }, once),
  );

  if (make.data) return <Secret secret={make.data.key} onClose={onClose} />;
  return (
    <FormDialog
      title="New key"
      submit="Make the key"
      whyNot={holder ? undefined : 'Choose who it is for.'}
      action={make}
      onSubmit={() => holder && make.mutate(holder.slice('user:'.length))}
      onClose={onClose}
    >
      <Picker
        label="For whom"
        hint="A person in the directory, who also keeps their roles there, or a name for a system."
        offers={{ people: 'any' }}
        value={holder ? [holder] : []}
        onChange={setHolder}
      />
      <fieldset className="stack tight">
        <legend>Roles</legend>
        {Object.entries(ROLES).map(([role, does]) => (
          <Check
            key={role}
            checked={builtIn.includes(role)}
            onChange={(on) => setBuiltIn(on ? [...builtIn, role] : builtIn.filter((each) => each !== role))}
          >
            <span>
              {role}: <span className="muted">{does}</span>
            </span>
          </Check>
        ))}
      </fieldset>
      <Picker
        label="Other roles"
        hint="Your own, such as finance."
        offers={{ roles: 'any' }}
        many
        value={others}
        onChange={setOthers}
      />
      <Select label="Expires" options={LIFETIMES} value={lifetime} onChange={setLifetime} />
    </FormDialog>
  );
}

function Secret({ secret, onClose }: { secret: string; onClose(): void }) {
  const copy = useMutation({ mutationFn: async () => navigator.clipboard.writeText(secret) });
  return (
    <Dialog title="Here is the key" keepOpen onClose={onClose}>
      <Notice tone="warn">Copy it now. It is stored only as a hash, and is never shown again.</Notice>
      <Text
        label="Key"
        isReadOnly
        value={secret}
        hint={copy.isError ? 'The browser did not allow copying. Select the key, and copy it yourself.' : undefined}
      />
      <div className="row">
        <Button look="primary" onPress={() => copy.mutate()}>
          {copy.isSuccess ? 'Copied' : 'Copy'}
        </Button>
        <Button onPress={onClose}>Done</Button>
      </div>
    </Dialog>
  );
}
