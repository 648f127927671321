import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { godwit } from '../connection.ts';
import { hasEnded, readsAsStaff } from '../rules/rights.ts';
import { subjectOf } from '../rules/standing.ts';
import { plain } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { DeedItem } from '../ui/deeds.tsx';
import { Check } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page } from '../ui/page.tsx';
import { Empty, Loaded, Notice } from '../ui/states.tsx';
import { ControlDialog, type Props } from './control-dialogs.tsx';
import { CopyList, useCopies } from './copies.tsx';

const BACK = { href: '/missions', name: 'Missions' };

export function EraseDialog({ mission, onClose }: Props) {
  const nameOf = useNames();
  const found = useCopies(mission.id);
  const [copies, setCopies] = useState(false);
  const [sure, setSure] = useState(false);
  return (
    <ControlDialog
      mission={mission}
      verb="Erase"
      about="Its ledger, children, workflow and trace are deleted, and none of its effects is undone. The reason is kept for good, so leave personal data out."
      danger
      whyNot={sure ? undefined : 'Confirm it first.'}
      act={(reason) => godwit.missions.erase(mission.id, { reason, copies }).then(() => undefined)}
      onClose={onClose}
    >
      <p className="well">
        <strong>
          {plain(mission.agent)}, for {nameOf(mission.requester)}
        </strong>
        {subjectOf(mission)}
      </p>
      {!hasEnded(mission) && (
        <Notice tone="warn">
          It has not ended. Erasing stops it where it is, and nobody who was asked is told. Cancel it first to undo its
          effects.
        </Notice>
      )}
      <Loaded query={found} what="its copies">
        {({ items, nextCursor }) =>
          items.length > 0 && (
            <section className="well" aria-label="Its copies">
              <Check checked={copies} onChange={setCopies}>
                Also erase these, which hold some of its text
              </Check>
              <CopyList copies={items} more={nextCursor} />
            </section>
          )
        }
      </Loaded>
      <Check checked={sure} onChange={setSure}>
        I understand that it cannot be brought back
      </Check>
    </ControlDialog>
  );
}

/** The page of a mission that is gone or hidden. An operator is told who erased it, when and why. */
export function Missing({ id }: { id: string }) {
  const enabled = readsAsStaff(useCaller());
  const { data } = useQuery({ queryKey: ['tombstone', id], queryFn: () => godwit.missions.tombstone(id), enabled });
  const copies = useCopies(id).data;
  if (!data) {
    return (
      <Page title="Mission not found" back={BACK}>
        <Empty title="This mission cannot be shown">
          It may have been erased, or it is not shared with you. Its requester or an operator can tell you more.
        </Empty>
      </Page>
    );
  }
  const { agent, erasedAt: at, cause, by, reason } = data;
  const why = cause === 'expired' ? 'Its retention had run out.' : reason;
  return (
    <Page title="Mission erased" about={plain(agent)} back={BACK}>
      <ol className="talk card">
        <DeedItem deed={{ at, by, did: 'erased it', why }} />
      </ol>
      {data.copies.length === 0 ? (
        <Notice tone="good">No other mission holds any of its text.</Notice>
      ) : (
        <Card title="These still hold some of its text">
          <CopyList copies={copies?.items ?? []} more={copies?.nextCursor} />
        </Card>
      )}
    </Page>
  );
}
