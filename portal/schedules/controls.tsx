import { useState } from 'react';
import { useLocation } from 'wouter';
import type { Schedule } from '../../client/index.ts';
import { godwit, useAction } from '../connection.ts';
import { isStaff } from '../rules/rights.ts';
import { plain } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { announce } from '../ui/announcement.tsx';
import { Button } from '../ui/button.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Text } from '../ui/fields.tsx';

interface Props {
  schedule: Schedule;
  onClose(): void;
}

export function ScheduleControls({ schedule }: { schedule: Schedule }) {
  const [open, setOpen] = useState<'Run' | 'Pause' | 'Resume'>();
  const verb = schedule.paused ? 'Resume' : 'Pause';
  const props = { schedule, onClose: () => setOpen(undefined) };
  if (!isStaff(useCaller())) return null;
  return (
    <div className="row">
      <Button aria-label={`Run now: ${schedule.name}`} onPress={() => setOpen('Run')}>
        Run now…
      </Button>
      <Button aria-label={`${verb} ${schedule.name}`} onPress={() => setOpen(verb)}>
        {verb}…
      </Button>
      {open === 'Run' && <RunDialog {...props} />}
      {open === 'Pause' && <PauseDialog {...props} />}
      {open === 'Resume' && <ResumeDialog {...props} />}
    </div>
  );
}

function RunDialog({ schedule: { name, agent, requester }, onClose }: Props) {
  const [, go] = useLocation();
  const action = useAction<string>(
    async (_, once) => {
      const { id, existing } = await godwit.schedules.run(name, once);
      if (existing) announce(`Nothing was started, since this run of ${name} is still open.`);
      return id;
    },
    (id) => go(`/missions/${id}`),
  );
  return (
    <FormDialog title={`Run ${name} now`} submit="Run now" action={action} onSubmit={action.mutate} onClose={onClose}>
      <p className="muted">
        This starts {plain(agent)} as {requester}. The schedule’s own times stay as they are.
      </p>
    </FormDialog>
  );
}

function PauseDialog({ schedule: { name }, onClose }: Props) {
  const [reason, setReason] = useState('');
  const action = useAction<Schedule>(
    (_, once) => godwit.schedules.pause(name, { reason: reason.trim() || undefined }, once),
    onClose,
  );
  return (
    <FormDialog title={`Pause ${name}`} submit="Pause" action={action} onSubmit={action.mutate} onClose={onClose}>
      <p className="muted">It starts no more missions until it is resumed. Those that are open go on.</p>
      <Text label="Reason" optional hint="It is shown with your name." value={reason} onChange={setReason} />
    </FormDialog>
  );
}

function ResumeDialog({ schedule: { name }, onClose }: Props) {
  const action = useAction<Schedule>((_, once) => godwit.schedules.resume(name, {}, once), onClose);
  return (
    <FormDialog title={`Resume ${name}`} submit="Resume" action={action} onSubmit={action.mutate} onClose={onClose}>
      <p className="muted">It goes on from its next time. The times that passed while it was paused are not made up.</p>
    </FormDialog>
  );
}
