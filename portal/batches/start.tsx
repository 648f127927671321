import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { useLocation } from 'wouter';
import type { BatchRequest } from '../../client/index.ts';
import type { BatchAction } from '../../domain/mission/batch.ts';
import { godwit, useAction, useAgents } from '../connection.ts';
import { describeFilter } from '../rules/mission-filter.ts';
import { count } from '../rules/words.ts';
import { useSessionText } from '../shell/session.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Check, Select, Text } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Loaded, Notice } from '../ui/states.tsx';

export const ACTIONS: Record<BatchAction, { name: string; does: string }> = {
  retry: { name: 'Retry', does: 'Have the blocked ones try again.' },
  pause: { name: 'Pause', does: 'Start no more steps for now.' },
  resume: { name: 'Resume', does: 'Let the paused ones go on.' },
  cancel: { name: 'Cancel', does: 'Stop them, and undo what can be undone.' },
  migrate: { name: 'Migrate', does: 'Move them to the deployed settings, or to another version.' },
};

/** The API retries these only if the filter names them. */
const RISKY = ['outcome_unknown', 'effect_repeats', 'effect_stands', 'ledger_behind'];
const PACES = [1, 5, 20, 100].map((pace): [string, string] => [String(pace), `${count(pace, 'mission')} a second`]);

export type Target = Pick<BatchRequest, 'action' | 'filter'>;

/** Counts what the filter matches, and starts a batch of at most that many. */
export function BatchDialog({ action, filter, onClose }: Target & { onClose(): void }) {
  const [, go] = useLocation();
  const { name, does } = ACTIONS[action];
  const [reason, setReason] = useSessionText(`batch ${action}`);
  const [pace, setPace] = useState('20');
  const [options, setOptions] = useState<Pick<BatchRequest, 'abort' | 'version' | 'restart'>>({});
  const set = (more: typeof options) => setOptions({ ...options, ...more });
  const versions = useAgents().data?.filter((agent) => !filter.agent || agent.name === filter.agent) ?? [];
  const preview = useQuery({
    queryKey: ['batch preview', action, filter],
    queryFn: () => godwit.batches.start({ action, filter, reason: 'Counting.', dryRun: true }),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const matched = preview.data?.matched;
  const start = useAction(
    (_: undefined, once) =>
      godwit.batches.start({ action, filter, reason, perSecond: Number(pace), atMost: matched, ...options }, once),
    ({ id }) => {
      setReason('');
      go(`/missions/batches/${id}`);
    },
  );
  const fields = describeFilter(filter, useNames()).join(' · ');

  return (
    <FormDialog
      title={`${name} missions`}
      submit={`${name} ${matched === undefined ? 'missions' : count(matched, 'mission')}`}
      danger={action === 'cancel'}
      whyNot={matched ? undefined : matched === 0 ? 'There are none.' : 'They are not counted yet.'}
      action={start}
      onSubmit={() => start.mutate(undefined)}
      onClose={onClose}
    >
      <p className="muted">{does}</p>
      <Loaded query={preview} what="the count">
        {() => (
          <p>
            <strong>{count(matched ?? 0, 'open mission')}.</strong> {fields}
          </p>
        )}
      </Loaded>
      {action === 'retry' && RISKY.includes(filter.blocked ?? '') && (
        <Notice tone="warn">
          This can repeat an effect such as a payment, or leave one standing. Check each of these missions first.
        </Notice>
      )}
      {action === 'cancel' && (
        <Check checked={Boolean(options.abort)} onChange={(abort) => set({ abort })}>
          Also interrupt the calls in flight
        </Check>
      )}
      {action === 'migrate' && (
        <>
          <Select
            label="Version"
            options={[['', 'The current one'], ...new Map(versions.map(({ version }) => [version, version]))]}
            value={options.version ?? ''}
            onChange={(version) => set({ version: version || undefined })}
          />
          <Check checked={Boolean(options.restart)} onChange={(restart) => set({ restart })}>
            Undo the step in progress, and begin it again
          </Check>
        </>
      )}
      <Text
        label="Reason"
        isRequired
        hint="Each mission records it with your name."
        value={reason}
        onChange={setReason}
      />
      <Select label="Pace" options={PACES} value={pace} onChange={setPace} />
    </FormDialog>
  );
}
