import { Square } from 'lucide-react';
import { useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { Mission } from '../../client/index.ts';
import { godwit, useAction } from '../connection.ts';
import { useLedger } from '../mission/ledger.ts';
import { draftIn } from '../rules/conversation.ts';
import { describeStatus, isMoving } from '../rules/standing.ts';
import { rowsOf } from '../rules/waterfall.ts';
import { plain } from '../rules/words.ts';
import { Status } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { useNames } from '../ui/names.ts';
import { ActionNote } from '../ui/states.tsx';
import { useNow } from '../ui/time.tsx';
import { THREADS } from './queries.ts';

/** An open mission: what its model writes, how it stands, and Stop. Its open waits follow it in the list. */
export function Request({ mission, streamed }: { mission: Mission; streamed: boolean }) {
  const { id, agent, status, waits, cancelling, queued } = mission;
  const [nameOf, now] = [useNames(), useNow()];
  const { entries, writing } = useLedger(id, { refreshes: THREADS, enabled: streamed });
  const rows = useMemo(() => rowsOf(entries, nameOf), [entries, nameOf]);
  const text = draftIn(entries, writing);
  const [confirming, setConfirming] = useState(false);

  // Only a model is interrupted. A tool's call finishes, so that it is known whether it took effect.
  const busy = rows.filter(({ end }) => end === undefined);
  const abort = (busy.length > 0 && busy.every(({ lane }) => lane === 'model')) || undefined;
  const stop = useAction(
    (_: undefined, once) => godwit.missions.cancel(id, { abort }, once),
    () => setConfirming(false),
  );
  // Stopping a reply loses nothing, but stopping a process loses people's decisions.
  const isReply = isMoving(mission) && waits.length === 0 && entries.length > 0 && !rows.some(({ asked }) => asked);
  const toldByWaits = waits.length > 0 && (status === 'waiting' || status === 'blocked');
  const standing = status === 'queued' && !queued ? 'Starting.' : describeStatus(mission, nameOf, now, rows);

  return (
    <li className="request">
      {text && (
        <section className="words" aria-label="The agent is writing" aria-busy={writing.length > 0}>
          <Markdown text={text} />
        </section>
      )}
      <div className="standing">
        {isMoving(mission) && <span className="pulse" aria-hidden />}
        <p>
          <Link href={`/missions/${id}`}>{plain(agent)}</Link>
          {toldByWaits ? (
            <Status of={mission} />
          ) : (
            <span className="muted" aria-live="off">
              {standing}
            </span>
          )}
        </p>
        {!cancelling && (
          <Button
            look="quiet"
            aria-label={`Stop ${plain(agent)}`}
            isPending={stop.isPending}
            onPress={() => (isReply ? stop.mutate(undefined) : setConfirming(true))}
          >
            <Square />
            Stop
          </Button>
        )}
      </div>
      {confirming ? (
        <FormDialog
          title={`Stop “${plain(agent)}”?`}
          submit="Stop the request"
          danger
          action={stop}
          onSubmit={() => stop.mutate(undefined)}
          onClose={() => setConfirming(false)}
        >
          <p>Nobody is asked any more, and what it has done is undone where that is possible. It cannot be resumed.</p>
        </FormDialog>
      ) : (
        <ActionNote of={stop} />
      )}
    </li>
  );
}
