import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { Cap, CapUse, RaiseRequest } from '../../domain/limits/cap.ts';
import { godwit, LIVE_MS, useAction } from '../connection.ts';
import { capital, count, moment, money, type NameOf, plain } from '../rules/words.ts';
import { useCaller } from '../shell/session.ts';
import { announce } from '../ui/announcement.tsx';
import { Badge, Bar } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Text } from '../ui/fields.tsx';
import { useNames } from '../ui/names.ts';
import { Card } from '../ui/page.tsx';
import { Loaded } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { Truncated } from '../ui/value.tsx';

const NEARLY_SPENT = 0.8;

/** Shows nothing where no cap is configured. */
export function Caps() {
  const caps = useQuery({ queryKey: ['caps'], queryFn: () => godwit.caps.list(), refetchInterval: 2 * LIVE_MS });
  if (caps.isPending || caps.data?.items.length === 0) return null;
  return (
    <Card title="Spending caps">
      <Loaded query={caps} what="the spending caps">
        {({ items }) => items.map((cap) => <CapAccounts key={cap.name} cap={cap} />)}
      </Loaded>
    </Card>
  );
}

const keyOf = ({ by }: Cap) => by.replace(/^label:/, '');

function holderOf(cap: Cap, value: string, nameOf: NameOf): string {
  if (value === '') return `No ${keyOf(cap)}`;
  return cap.by === 'requester' ? nameOf(value) : cap.by === 'agent' ? plain(value) : value;
}

function CapAccounts({ cap }: { cap: Cap }) {
  const { name, costUsd, per, only, resetsAt, accounts } = cap;
  return (
    <section className="stack tight" aria-label={name}>
      <div className="row spread">
        <h3>
          {money(costUsd)} a {per} for {only === undefined ? `each ${keyOf(cap)}` : `${keyOf(cap)} ${only}`}
        </h3>
        <small>
          {name} · starts again <Time at={resetsAt} />
        </small>
      </div>
      {accounts.length === 0 && <p className="muted">Nothing has been spent this {per}.</p>}
      <Truncated items={accounts} wrap={(parts) => <div className="stack">{parts}</div>}>
        {(account) => <Account key={account.value} cap={cap} account={account} />}
      </Truncated>
    </section>
  );
}

function Account({ cap, account }: { cap: Cap; account: CapUse }) {
  const [{ roles, tenant }, nameOf] = [useCaller(), useNames()];
  const [raising, setRaising] = useState(false);
  const { value, spentUsd, limitUsd, reservedUsd, blocked, raised } = account;
  const holder = holderOf(cap, value, nameOf);
  const share = limitUsd > 0 ? spentUsd / limitUsd : 1;
  const mayRaise = roles.includes('admin') && (cap.by !== 'tenant' || tenant === 'default');
  return (
    <div className="stack tight">
      <div className="row spread">
        <span className="row">
          <span className="text">{holder}</span>
          {blocked > 0 && <Badge tone="bad">Blocks {count(blocked, 'mission')}</Badge>}
        </span>
        <span className="row">
          <span className="figure">
            {money(spentUsd)} <span className="muted">of {money(limitUsd)}</span>
          </span>
          {mayRaise && (
            <Button look="quiet" aria-label={`Raise the cap of ${holder}`} onPress={() => setRaising(true)}>
              Raise
            </Button>
          )}
        </span>
      </div>
      <Bar share={share} tone={blocked > 0 ? 'bad' : share >= NEARLY_SPENT ? 'warn' : 'info'} />
      {reservedUsd > 0 && <small>{money(reservedUsd)} of this is reserved for calls in flight.</small>}
      {raised && (
        <small className="text">
          {capital(nameOf(raised.by))} raised it <Time at={raised.at} />
          {raised.reason ? `: ${raised.reason}` : '.'}
        </small>
      )}
      {raising && <RaiseDialog cap={cap} account={account} holder={holder} onClose={() => setRaising(false)} />}
    </div>
  );
}

interface RaiseProps {
  cap: Cap;
  account: CapUse;
  holder: string;
  onClose(): void;
}

function RaiseDialog({ cap, account: { value, limitUsd }, holder, onClose }: RaiseProps) {
  const [amount, setAmount] = useState('');
  const [reason, setReason] = useState('');
  const costUsd = Number(amount);
  const raise = useAction(
    (request: RaiseRequest, once) => godwit.caps.raise(cap.name, request, once),
    () => {
      announce(`The cap of ${holder} is now ${money(costUsd)}.`);
      onClose();
    },
  );
  return (
    <FormDialog
      title={`Raise the cap of ${holder}`}
      submit="Raise the cap"
      whyNot={costUsd > limitUsd ? undefined : `Give a number above ${limitUsd}.`}
      action={raise}
      onSubmit={() => raise.mutate({ value, costUsd, reason: reason || undefined })}
      onClose={onClose}
    >
      <Text
        label="New limit, in US dollars"
        hint={`It is ${money(limitUsd)} now. The raise lasts until ${moment(cap.resetsAt)}, and blocked missions go on by themselves.`}
        inputMode="decimal"
        autoFocus
        value={amount}
        onChange={setAmount}
      />
      <Text label="Reason" optional value={reason} onChange={setReason} />
    </FormDialog>
  );
}
