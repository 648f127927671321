import { Download, ScrollText } from 'lucide-react';
import { useState } from 'react';
import { godwit, usePaged } from '../connection.ts';
import { describeChange } from '../rules/change.ts';
import { moment } from '../rules/words.ts';
import { Text } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page } from '../ui/page.tsx';
import { Empty, PagedList } from '../ui/states.tsx';

const DAY_MS = 86_400_000;
const dateOf = (ms: number) => new Date(ms).toISOString().slice(0, 10);

export function AuditPage() {
  const changes = usePaged(['changes'], (cursor) => godwit.audit.changes({ cursor, limit: 30 }));
  const nameOf = useNames();
  const empty = (
    <Empty title="Nothing has been changed yet" Icon={ScrollText}>
      Changes to keys, roles, documents’ readers, delegations, holds and schedules appear here.
    </Empty>
  );
  return (
    <Page title="Audit" about="Who asked for, decided and changed what, and when.">
      <div className="stack">
        {!changes.error && <Export />}
        <Card title="Changes outside missions">
          <PagedList query={changes} what="changes" className="records" empty={empty}>
            {(change) => (
              <li key={JSON.stringify(change)}>
                <span className="who">
                  <span>{describeChange(change)}</span>
                  <small>
                    {change.by ? `By ${nameOf(change.by)}` : 'From the configuration, or by Godwit'} ·{' '}
                    {moment(change.at)}
                  </small>
                </span>
              </li>
            )}
          </PagedList>
        </Card>
      </div>
    </Page>
  );
}

function Export() {
  const [first, setFirst] = useState(dateOf(Date.now() - 30 * DAY_MS));
  const [last, setLast] = useState(dateOf(Date.now()));
  const isPeriod = /^\d{4}-/.test(first) && /^\d{4}-/.test(last) && first <= last;
  const link = (format: string) =>
    `/v1/audit?${new URLSearchParams({ from: first, to: dateOf(Date.parse(last) + DAY_MS), format })}`;
  return (
    <Card title="Export a period">
      <p className="muted">Every mission’s requests, approvals and calls, with the changes below. Days are in UTC.</p>
      <div className="row">
        <Text label="First day" type="date" value={first} onChange={setFirst} />
        <Text label="Last day" type="date" value={last} onChange={setLast} />
      </div>
      {isPeriod ? (
        <div className="row">
          <a className="button primary" href={link('csv')} download>
            <Download />
            CSV, for a spreadsheet
          </a>
          <a className="button" href={link('jsonl')} download>
            <Download />
            JSON Lines
          </a>
        </div>
      ) : (
        <p role="status">Choose a first day, and a last day that is not before it.</p>
      )}
    </Card>
  );
}
