import { KeyRound, Plus } from 'lucide-react';
import { useState } from 'react';
import type { Key } from '../../domain/identity/key.ts';
import { godwit, usePaged } from '../connection.ts';
import { ADMIN_ONLY, isAdmin, readsAsAdmin } from '../rules/rights.ts';
import { moment } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Avatar } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { RemovalDialog } from '../ui/dialog.tsx';
import { Page } from '../ui/page.tsx';
import { Empty, PagedList } from '../ui/states.tsx';
import { Time, useNow } from '../ui/time.tsx';
import { NewKeyDialog } from './new.tsx';

export function KeysPage() {
  const [making, setMaking] = useState(false);
  const caller = useCaller();
  if (!readsAsAdmin(caller)) {
    return (
      <Page title="Keys">
        <Empty title="Only an admin manages keys" Icon={KeyRound}>
          Ask one to make or revoke a key for you.
        </Empty>
      </Page>
    );
  }
  const make = (
    <Button look="primary" whyNot={isAdmin(caller) ? undefined : ADMIN_ONLY} onPress={() => setMaking(true)}>
      <Plus />
      New key
    </Button>
  );
  return (
    <Page title="Keys" about="A key lets a person or a system use the API and this portal." actions={make}>
      <Keys />
      {making && <NewKeyDialog onClose={() => setMaking(false)} />}
    </Page>
  );
}

const nameOf = ({ person, subject }: Key) => person?.name ?? subject;

function Keys() {
  const admin = isAdmin(useCaller());
  const [revoking, setRevoking] = useState<Key>();
  const keys = usePaged(['keys'], (cursor) => godwit.keys.list({ cursor }));
  const empty = (
    <Empty title="No keys yet" Icon={KeyRound}>
      Make one for each person or system, so that the ledger can say who did what.
    </Empty>
  );
  return (
    <>
      <PagedList query={keys} what="keys" className="records card" empty={empty}>
        {(key) => (
          <li key={key.id}>
            <div className="row holder">
              <Avatar name={nameOf(key)} />
              <span className="who">
                <strong>{nameOf(key)}</strong>
                <small>
                  {rolesOf(key)} · made <Time at={key.createdAt} /> ·{' '}
                  {key.lastUsedAt ? (
                    <>
                      last used <Time at={key.lastUsedAt} />
                    </>
                  ) : (
                    'no use recorded'
                  )}
                  {key.expiresAt && <Expiry at={key.expiresAt} />}
                </small>
              </span>
              {admin && (
                <Button aria-label={`Revoke the key of ${nameOf(key)}`} onPress={() => setRevoking(key)}>
                  Revoke…
                </Button>
              )}
            </div>
          </li>
        )}
      </PagedList>
      {revoking && (
        <RemovalDialog
          title={`Revoke the key of ${nameOf(revoking)}`}
          verb="Revoke"
          act={() => godwit.keys.revoke(revoking.id)}
          done={`The key of ${nameOf(revoking)} is revoked.`}
          onClose={() => setRevoking(undefined)}
        >
          <p>
            {rolesOf(revoking)} · made {moment(revoking.createdAt)}
          </p>
          <p className="muted">It stops working at once, and cannot be brought back. Missions that it started go on.</p>
        </RemovalDialog>
      )}
    </>
  );
}

function Expiry({ at }: { at: string }) {
  return (
    <>
      {' '}
      · {Date.parse(at) > useNow() ? 'expires' : <strong>expired</strong>} <Time at={at} />
    </>
  );
}

function rolesOf({ roles, person }: Key): string {
  if (person?.active === false) return 'Does not work: its holder has left';
  const added = person?.roles.filter((role) => !roles.includes(role)) ?? [];
  return (roles.join(', ') || 'No roles') + (added.length > 0 ? `; from the directory: ${added.join(', ')}` : '');
}
