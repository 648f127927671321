import { useQuery } from '@tanstack/react-query';
import { MessagesSquare } from 'lucide-react';
import { Link } from 'wouter';
import type { ChannelSummary, ChatReceipt } from '../../client/index.ts';
import { godwit, LIVE_MS, usePaged } from '../connection.ts';
import { readsAsStaff } from '../rules/rights.ts';
import { capital } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Badge } from '../ui/badge.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Page, Pairs } from '../ui/page.tsx';
import { Empty, Loaded, Notice, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';

const PLATFORMS = { slack: 'Slack', teams: 'Teams', whatsapp: 'WhatsApp' };
const KINDS = {
  message: 'A message',
  press: 'A press',
  contact: 'A contact',
  failure: 'A late failure',
  request: 'A request',
};
const TONES: Partial<Record<string, 'warn' | 'bad'>> = {
  stranger: 'warn',
  refused: 'warn',
  unverified: 'warn',
  failed: 'bad',
};

export function ChannelsPage() {
  const staff = readsAsStaff(useCaller());
  const query = useQuery({
    queryKey: ['channels'],
    queryFn: godwit.channels.list,
    enabled: staff,
    refetchInterval: LIVE_MS,
  });
  return (
    <Page title="Channels" about="Where people write to Godwit, and get their cards.">
      {staff ? (
        <Loaded query={query} what="channels">
          {({ items }) =>
            items.length > 0 ? items.map((channel) => <Channel key={channel.name} {...channel} />) : <None />
          }
        </Loaded>
      ) : (
        <Empty title="Only operators and admins see channels" Icon={MessagesSquare}>
          Ask one what became of a message.
        </Empty>
      )}
    </Page>
  );
}

function None() {
  return (
    <Empty title="No chat channels yet" Icon={MessagesSquare}>
      Add Slack, Teams or WhatsApp under <code>channels</code> in godwit.yaml, and restart the API and the workers.
    </Empty>
  );
}

function Channel({ name, platform, agent, url, socket, warnings }: ChannelSummary) {
  const list = (cursor?: string) => godwit.channels.receipts(name, { limit: 10, cursor });
  const receipts = usePaged(['channels', name], list, { live: true });
  const empty = <p className="muted">Nothing has come in the last 30 days.</p>;
  return (
    <Card title={name} aside={<Badge>{PLATFORMS[platform]}</Badge>}>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <Pairs
        of={{
          Address: !socket && <code className="id">{url}</code>,
          'Socket Mode': socket && capital(socket),
          'New subjects go to': agent,
        }}
      />
      <PagedList query={receipts} what="events" className="records" empty={empty}>
        {(receipt) => <Receipt key={receipt.id} {...receipt} />}
      </PagedList>
    </Card>
  );
}

function Receipt({ kind, account, subject, outcome, missionId, error, receivedAt }: ChatReceipt) {
  const nameOf = useNames();
  const who = subject ? nameOf(subject) : account;
  return (
    <li>
      <div className="row">
        <Badge tone={outcome && TONES[outcome]}>{capital(outcome ?? 'pending')}</Badge>
        <span>
          {KINDS[kind]}
          {who && ` ${kind === 'failure' ? 'for' : 'from'} ${who}`}
        </span>
        <Time at={receivedAt} />
        {missionId && <Link href={`/missions/${missionId}`}>Its mission</Link>}
      </div>
      {error && <small>{error}</small>}
    </li>
  );
}
