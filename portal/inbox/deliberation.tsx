import { type ReactNode, useState } from 'react';
import type { Wait } from '../../client/index.ts';
import { unseenEdit } from '../rules/asking.ts';
import { listed } from '../rules/words.ts';
import { useCaller, useKeptText } from '../shell/session.ts';
import { Button } from '../ui/button.tsx';
import { useNames } from '../ui/names.ts';
import { Notice } from '../ui/states.tsx';
import { Changes } from '../ui/value.tsx';

/** What approving, editing and rejecting share while someone makes up their mind. */
export interface Deliberation {
  wait: Wait;
  comment: { value: string; onChange(text: string): void };
  /** Shows an edit that arrived meanwhile. Until it is acknowledged, `whyNot` holds every decision back. */
  news?: ReactNode;
  whyNot?: string;
}

export function useDeliberation(wait: Wait): Deliberation {
  const [{ subject }, nameOf] = [useCaller(), useNames()];
  const [value, onChange] = useKeptText(`comment on ${wait.id}`);
  const [seen, setSeen] = useState(wait.revision);
  const edit = unseenEdit(wait, subject, seen);
  const news = edit && (
    <Notice tone="warn">
      <div className="stack">
        <strong>{listed(edit.by.map(nameOf))} edited this while you had it open.</strong>
        <Changes of={edit.changes} />
        <div>
          <Button onPress={() => setSeen(wait.revision)}>I have read the change</Button>
        </div>
      </div>
    </Notice>
  );
  return { wait, comment: { value, onChange }, news, whyNot: edit && 'Read the change first.' };
}
