import { Plus, UserRoundCheck } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import type { Delegation } from '../../client/index.ts';
import { godwit } from '../connection.ts';
import { isAdmin } from '../rules/rights.ts';
import { moment, type NameOf } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Avatar, Badge } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { RemovalDialog } from '../ui/dialog.tsx';
import { useNames } from '../ui/names.ts';
import { Page } from '../ui/page.tsx';
import { Empty, Notice, PagedList } from '../ui/states.tsx';
import { NewDelegationDialog } from './new.tsx';
import { useDelegations } from './queries.ts';

function describe({ owner, to }: Delegation, reader: string, nameOf: NameOf): string {
  return `${to === reader ? 'You stand' : `${nameOf(to)} stands`} in for ${owner === reader ? 'you' : nameOf(owner)}`;
}

export function DelegationsPage() {
  const [caller, nameOf] = [useCaller(), useNames()];
  const [making, setMaking] = useState(false);
  const [ending, setEnding] = useState<Delegation>();
  const make = (
    <Button look="primary" onPress={() => setMaking(true)}>
      <Plus />
      New delegation
    </Button>
  );
  const empty = (
    <Empty title="Nobody stands in for anybody" Icon={UserRoundCheck}>
      Before you go away, choose who decides for you. They get your open waits, and new ones.
    </Empty>
  );
  return (
    <Page
      title="Delegations"
      about="Who may decide for whom while they are away."
      back={{ href: '/inbox', name: 'Inbox' }}
      actions={make}
    >
      <PagedList query={useDelegations()} what="delegations" className="records card" empty={empty}>
        {(delegation) => {
          const { id, owner, to, from, until, active, createdBy } = delegation;
          const title = describe(delegation, caller.subject, nameOf);
          return (
            <li key={id}>
              <div className="row holder">
                <Avatar name={nameOf(to)} />
                <span className="who">
                  <strong>{title}</strong>
                  <small>
                    {moment(from)} to {moment(until)}
                    {createdBy !== owner && ` · set by ${nameOf(createdBy)}`}
                  </small>
                </span>
                <Badge tone={active ? 'good' : 'plain'}>{active ? 'In force' : 'To come'}</Badge>
                {(isAdmin(caller) || [owner, to].includes(caller.subject)) && (
                  <Button aria-label={`End: ${title}`} onPress={() => setEnding(delegation)}>
                    End…
                  </Button>
                )}
              </div>
            </li>
          );
        }}
      </PagedList>
      {making && <NewDelegationDialog onClose={() => setMaking(false)} />}
      {ending && (
        <RemovalDialog
          title="End this delegation"
          verb="End it"
          act={() => godwit.delegations.delete(ending.id)}
          done="The delegation has ended."
          onClose={() => setEnding(undefined)}
        >
          <p>
            {describe(ending, caller.subject, nameOf)} until {moment(ending.until)}.
          </p>
          <p className="muted">It ends at once. Decisions that were made under it stand.</p>
        </RemovalDialog>
      )}
    </Page>
  );
}

/** The reader's delegations in force, for the top of the inbox. */
export function DelegationNotice() {
  const [{ subject }, nameOf] = [useCaller(), useNames()];
  const inForce = useDelegations(true).data?.filter(({ active }) => active) ?? [];
  if (inForce.length === 0) return null;
  return (
    <Notice tone="info" action={<Link href="/delegations">Change</Link>}>
      {inForce.map((each) => `${describe(each, subject, nameOf)} until ${moment(each.until)}.`).join(' ')}
    </Notice>
  );
}
