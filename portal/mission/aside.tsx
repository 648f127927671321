import { Circle, CircleCheck, CircleDot } from 'lucide-react';
import { useMemo } from 'react';
import { Link } from 'wouter';
import type { Entry, Mission } from '../../client/index.ts';
import type { Meter } from '../../domain/budget/budget.ts';
import { planOf } from '../rules/progress.ts';
import { amountOn, METERS } from '../rules/spend.ts';
import { labelTexts, moment, plain } from '../rules/words.ts';
import { Bar } from '../ui/badge.tsx';
import { useNames } from '../ui/names.ts';
import { Card, Outside, Pairs } from '../ui/page.tsx';
import { CopyList, useCopies } from './copies.tsx';

const STATES = { done: [CircleCheck, 'Done'], current: [CircleDot, 'Now'], ahead: [Circle, 'Not done'] } as const;
const NEARLY_SPENT = 0.8;

export function Plan({ entries }: { entries: Entry[] }) {
  const plan = useMemo(() => planOf(entries), [entries]);
  if (plan.length === 0) return null;
  return (
    <Card title="Plan">
      <ol className="plan">
        {Object.entries(plan).map(([place, { name, state }]) => {
          const [Icon, word] = STATES[state];
          return (
            <li key={place} className={state}>
              <Icon />
              <span className="unseen">{word}: </span>
              {plain(name)}
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

export function Forks({ mission: { id } }: { mission: Mission }) {
  const { items = [], nextCursor } = useCopies(id).data ?? {};
  const forks = items.filter(({ forkOf }) => forkOf === id);
  if (forks.length === 0) return null;
  return (
    <Card title="Forks">
      <CopyList copies={forks} more={nextCursor} />
    </Card>
  );
}

export function Spend({ mission: { usage, estimated, budget } }: { mission: Mission }) {
  const meters = (Object.keys(METERS) as Meter[]).filter(
    (meter) => usage[meter] > 0 || (budget[meter] !== undefined && !meter.endsWith('Tokens')),
  );
  return (
    <Card title="Spend">
      {meters.map((meter) => {
        const limit = budget[meter];
        const share = usage[meter] / (limit || 1);
        return (
          <div key={meter} className="stack tight">
            <p className="row spread">
              <span className="muted">{METERS[meter]}</span>
              <span className="figure">
                {amountOn(meter, usage[meter])}
                {limit !== undefined && <span className="muted"> of {amountOn(meter, limit)}</span>}
              </span>
            </p>
            {limit !== undefined && <Bar share={share} tone={share >= NEARLY_SPENT ? 'warn' : 'info'} />}
            {estimated[meter] > 0 && <small>{amountOn(meter, estimated[meter])} of this is an estimate.</small>}
          </div>
        );
      })}
    </Card>
  );
}

export function About({ mission, hasChildren }: { mission: Mission; hasChildren: boolean }) {
  const { id, requester, version, createdAt, expiresAt, parentId, forkOf, links } = mission;
  const labels = labelTexts(mission.labels);
  return (
    <Card title="About">
      <Pairs
        of={{
          For: useNames()(requester),
          Key: mission.key && (
            <Link href={`/missions?${new URLSearchParams({ key: mission.key })}`}>{mission.key}</Link>
          ),
          Started: moment(createdAt),
          Version: version,
          'Kept until': expiresAt && moment(expiresAt),
          'Part of': parentId && <Link href={`/missions/${parentId}`}>Its parent</Link>,
          'Fork of': forkOf && <Link href={`/missions/${forkOf}`}>The original</Link>,
          Children: hasChildren && <Link href={`/missions?parentId=${id}`}>List them</Link>,
          Labels: labels.length > 0 && (
            <span className="row">
              {labels.map((label) => (
                <Link key={label} href={`/missions?${new URLSearchParams({ label })}`}>
                  {label}
                </Link>
              ))}
            </span>
          ),
          ID: <code className="id">{id}</code>,
        }}
      />
      <div className="row">
        <Outside href={links.temporal}>Temporal UI</Outside>
        {links.langfuse && <Outside href={links.langfuse}>Langfuse</Outside>}
      </div>
    </Card>
  );
}
