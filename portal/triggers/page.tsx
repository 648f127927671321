import { useQuery } from '@tanstack/react-query';
import { Webhook } from 'lucide-react';
import { Link } from 'wouter';
import type { TriggerSummary } from '../../client/index.ts';
import { godwit, LIVE_MS, usePaged } from '../connection.ts';
import { readsAsStaff } from '../rules/rights.ts';
import { capital } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { Badge } from '../ui/badge.tsx';
import { Card, Page, Pairs } from '../ui/page.tsx';
import { Empty, Loaded, Notice, PagedList } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { Items } from './items.tsx';
import { TryBody } from './try.tsx';

const TONES = { accepted: 'good', refused: 'bad', unverified: 'warn' } as const;

export function TriggersPage({ name }: { name?: string }) {
  const staff = readsAsStaff(useCaller());
  const query = useQuery({
    queryKey: ['triggers'],
    queryFn: godwit.triggers.list,
    enabled: staff,
    refetchInterval: LIVE_MS,
  });
  if (!staff) {
    return (
      <Page title="Triggers">
        <Empty title="Only operators and admins see triggers" Icon={Webhook}>
          Ask one what became of a webhook.
        </Empty>
      </Page>
    );
  }
  const heading = name
    ? { title: name, back: { href: '/triggers', name: 'Triggers' } }
    : { title: 'Triggers', about: 'Webhooks that start missions, or send them events.' };
  return (
    <Page key={name} {...heading}>
      <Loaded query={query} what="triggers">
        {({ items }) =>
          name ? <Details trigger={items.find((each) => each.name === name)} /> : <List triggers={items} />
        }
      </Loaded>
    </Page>
  );
}

function List({ triggers }: { triggers: TriggerSummary[] }) {
  if (triggers.length === 0) {
    return (
      <Empty title="No triggers yet" Icon={Webhook}>
        Add one under <code>triggers</code> in godwit.yaml, and restart the API.
      </Empty>
    );
  }
  return (
    <ul className="items card">
      {triggers.map(({ name, rules, warnings, lastDelivery }) => (
        <li key={name}>
          <Link href={`/triggers/${name}`} className="item">
            <span className="row spread">
              <span className="row">
                <strong>{name}</strong>
                {warnings.length > 0 && <Badge tone="warn">Needs attention</Badge>}
              </span>
              <small>
                {lastDelivery ? capital(lastDelivery.status) : 'No recent delivery'}{' '}
                {lastDelivery && <Time at={lastDelivery.receivedAt} />}
              </small>
            </span>
            <small>{capital([...new Set(rules.map(actionOf))].join(', '))}</small>
          </Link>
        </li>
      ))}
    </ul>
  );
}

const actionOf = ({ start, event }: TriggerSummary['rules'][number]) => (start ? `starts ${start}` : `sends ${event}`);

function Details({ trigger }: { trigger: TriggerSummary | undefined }) {
  if (!trigger) return <Empty title="There is no such trigger">It may have been taken out of the configuration.</Empty>;
  const { name, url, scheme, as, each, rules, warnings } = trigger;
  const described = rules.map((rule, index) => [
    `Rule ${index}`,
    <>
      {capital(actionOf(rule))}
      {rule.when && (
        <>
          {' when '}
          <code>{rule.when}</code>
        </>
      )}
    </>,
  ]);
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <Card title="Settings">
        <Pairs
          of={{
            Address: <code className="id">{url}</code>,
            'Verified by': scheme,
            'Acts as': `${as.subject} (${as.roles.join(', ') || 'no roles'})`,
            Items: each && <code>{each}</code>,
            ...Object.fromEntries(described),
          }}
        />
      </Card>
      <TryBody name={name} />
      <Deliveries name={name} />
    </>
  );
}

function Deliveries({ name }: { name: string }) {
  const list = (cursor?: string) => godwit.triggers.deliveries(name, { limit: 20, cursor });
  const deliveries = usePaged(['triggers', name], list, { live: true });
  const empty = <p className="muted">None in the last seven days.</p>;
  return (
    <Card title="Recent deliveries">
      <PagedList query={deliveries} what="deliveries" className="records" empty={empty}>
        {({ id, receivedAt, status, deliveryId, error, items }) => (
          <li key={id}>
            <div className="row">
              <Badge tone={TONES[status]}>{capital(status)}</Badge>
              <Time at={receivedAt} />
              {deliveryId && <code className="id">{deliveryId}</code>}
            </div>
            {error ? <p>{error}</p> : <Items items={items} />}
          </li>
        )}
      </PagedList>
    </Card>
  );
}
