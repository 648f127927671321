import { ChevronDown, ChevronUp } from 'lucide-react';
import { useState } from 'react';
import { useAgents } from '../connection.ts';
import { CAUSES } from '../rules/asking.ts';
import { fromLocalTime, toLocalTime } from '../rules/local-time.ts';
import { FILTER_FIELDS, FILTER_NAMES, type FilterField } from '../rules/mission-filter.ts';
import { STATUS_TONES } from '../rules/standing.ts';
import { capital, plain } from '../rules/words.ts';
import { Button } from '../ui/button.tsx';
import { Check, Search, Select, Text } from '../ui/fields.tsx';
import { Picker } from '../ui/picker.tsx';
import { useUrlState } from '../ui/url-state.ts';

const FOLDED: FilterField[] = ['key', 'version', 'blocked', 'requester', 'owner', 'overdue', 'from', 'to'];
const UNFILTERED = Object.fromEntries(FILTER_FIELDS.map((field) => [field, '']));

/** The controls of the list's filters, whose state is the URL. */
export function Filters() {
  const [address, change] = useUrlState();
  const inUse = FOLDED.filter(address).length;
  const [unfolded, setUnfolded] = useState(inUse > 0);
  const bound = (field: FilterField) => ({
    label: FILTER_NAMES[field],
    value: address(field) ?? '',
    onChange: (value: string) => change({ [field]: value }),
  });
  const [agent, requester, owner] = [address('agent'), address('requester'), address('owner')];
  const agents = new Set([...(useAgents().data?.map(({ name }) => name) ?? []), ...(agent ? [agent] : [])]);

  return (
    <search className="stack">
      <div className="filters four">
        <Search {...bound('q')} placeholder="In the input" />
        <Select {...bound('status')} options={withAny(Object.keys(STATUS_TONES).map((key) => [key, capital(key)]))} />
        <Select {...bound('agent')} options={withAny(Array.from(agents, (name) => [name, plain(name)]))} />
        <Search {...bound('label')} placeholder="key:value" />
      </div>
      {unfolded && (
        <div className="filters four">
          <Search {...bound('key')} placeholder="Exactly" />
          <Search {...bound('version')} placeholder="Exactly" />
          <Moment {...bound('from')} />
          <Moment {...bound('to')} />
          <Picker
            label={FILTER_NAMES.requester}
            offers={{ people: 'any' }}
            value={requester ? [`user:${requester}`] : []}
            onChange={(chosen) => change({ requester: chosen.at(-1)?.slice('user:'.length) })}
          />
          <Picker
            label={FILTER_NAMES.owner}
            offers={{ people: 'any', roles: 'any' }}
            value={owner ? [owner] : []}
            onChange={(chosen) => change({ owner: chosen.at(-1) })}
          />
          <Select {...bound('blocked')} options={withAny(Object.entries(CAUSES))} />
          <Check checked={Boolean(address('overdue'))} onChange={(on) => change({ overdue: on ? 'true' : '' })}>
            Only overdue
          </Check>
        </div>
      )}
      <div className="row">
        <Button look="quiet" aria-expanded={unfolded} onPress={() => setUnfolded(!unfolded)}>
          More filters{inUse > 0 && ` (${inUse} in use)`}
          {unfolded ? <ChevronUp /> : <ChevronDown />}
        </Button>
        {FILTER_FIELDS.some(address) && (
          <Button look="quiet" onPress={() => change(UNFILTERED)}>
            Clear filters
          </Button>
        )}
      </div>
    </search>
  );
}

function withAny(options: [string, string][]): [string, string][] {
  return [['', 'Any'], ...options];
}

/** Shows a time in the browser's zone. A date alone, from a URL, is its midnight in UTC, as it is to the API. */
function Moment({ label, value, onChange }: { label: string; value: string; onChange(time: string): void }) {
  const time = /^\d{4}-\d\d-\d\d$/.test(value) ? `${value}T00:00:00Z` : value;
  return (
    <Text
      label={label}
      type="datetime-local"
      value={toLocalTime(time)}
      onChange={(typed) => onChange(fromLocalTime(typed))}
    />
  );
}
