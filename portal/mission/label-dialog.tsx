import { useState } from 'react';
import { godwit, useAction } from '../connection.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Text } from '../ui/fields.tsx';
import type { Props } from './control-dialogs.tsx';

export function LabelDialog({ mission, onClose }: Props) {
  const [key, setKey] = useState('');
  const [value, setValue] = useState('');
  const action = useAction(
    (labels: Record<string, string>, once) => godwit.missions.label(mission.id, { labels }, once),
    onClose,
  );
  const fault = key.includes(':') ? 'A key cannot hold a colon.' : undefined;
  return (
    <FormDialog
      title="Label this mission"
      submit="Add label"
      action={action}
      onSubmit={() => !fault && action.mutate({ [key.trim()]: value.trim() })}
      onClose={onClose}
    >
      <p className="muted">A label cannot be changed or removed. It is recorded with your name.</p>
      <Text label="Key" hint="Such as team." isRequired maxLength={200} fault={fault} value={key} onChange={setKey} />
      <Text label="Value" hint="Such as payments." isRequired maxLength={200} value={value} onChange={setValue} />
    </FormDialog>
  );
}
