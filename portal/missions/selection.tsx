import { ChevronDown, Layers } from 'lucide-react';
import { useState } from 'react';
import { Menu, MenuItem, MenuTrigger, Popover } from 'react-aria-components';
import { Link } from 'wouter';
import type { Mission, MissionFilter } from '../../client/index.ts';
import type { BatchAction } from '../../domain/mission/batch.ts';
import { ACTIONS, BatchDialog, type Target } from '../batches/start.tsx';
import { hasEnded } from '../rules/rights.ts';
import { Button } from '../ui/button.tsx';
import { Check } from '../ui/fields.tsx';

/** Which of the open missions that are shown are ticked, or `all` that match. Another filter clears it. */
export function useSelection(filter: MissionFilter, shown: Mission[]) {
  const under = JSON.stringify(filter);
  const [state, setState] = useState<{ under: string; chosen: string[] | 'all' }>({ under, chosen: [] });
  if (state.under !== under) setState({ under, chosen: [] });
  const choose = (chosen: string[] | 'all') => setState({ under, chosen });
  const open = shown.filter((mission) => !hasEnded(mission)).map(({ id }) => id);
  const all = state.chosen === 'all';
  const ids = open.filter((id) => all || state.chosen.includes(id));
  const tick = (id: string, on: boolean) => choose(on ? [...ids, id] : ids.filter((other) => other !== id));
  return { open, all, ids, choose, tick };
}

export type Selection = ReturnType<typeof useSelection>;

interface Props {
  selection: Selection;
  filter: MissionFilter;
  /** Whether the filter narrows the list, and does all that its controls show. */
  narrows: boolean;
}

export function SelectionBar({ selection: { open, all, ids, choose }, filter, narrows }: Props) {
  // The dialog keeps what was selected when it opened, while the list goes on changing.
  const [asked, setAsked] = useState<Target>();
  // `blocked` goes with the ids, since naming a cause is what allows a retry that needs a check.
  const ask = (action: BatchAction) => setAsked({ action, filter: all ? filter : { ids, blocked: filter.blocked } });
  const any = all || ids.length > 0;
  return (
    <div className="row selection">
      <Check checked={ids.length > 0 && ids.length === open.length} onChange={(on) => choose(on ? open : [])}>
        Select those shown
      </Check>
      {narrows && (
        <Check checked={all} onChange={(on) => choose(on ? 'all' : [])}>
          Select all that match
        </Check>
      )}
      <span className="muted" role="status">
        {any && (all ? 'Every open mission that matches' : `${ids.length} selected`)}
      </span>
      {!any && (
        <Link href="/missions/batches" className="button quiet">
          <Layers />
          Batches
        </Link>
      )}
      {any && (
        <MenuTrigger>
          <Button>
            Act on them
            <ChevronDown />
          </Button>
          <Popover className="popover" placement="bottom end">
            <Menu className="menu">
              {Object.entries(ACTIONS).map(([action, { name, does }]) => (
                <MenuItem key={action} textValue={name} onAction={() => ask(action as BatchAction)}>
                  <strong>{name}…</strong>
                  <small>{does}</small>
                </MenuItem>
              ))}
            </Menu>
          </Popover>
        </MenuTrigger>
      )}
      {asked && <BatchDialog {...asked} onClose={() => setAsked(undefined)} />}
    </div>
  );
}
