import { Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { ApiError } from '../../client/index.ts';
import { FileField } from '../files/field.tsx';
import { UploadsContext, useUploads } from '../files/uploads.ts';
import {
  type Draft,
  type Drafts,
  draftOf,
  draftsOf,
  type Faults,
  formOf,
  readDraft,
  withFile,
} from '../rules/draft.ts';
import type { Field, Member } from '../rules/field.ts';
import { fromLocalTime, toLocalTime } from '../rules/local-time.ts';
import { sayFault } from '../rules/refusal.ts';
import { isRecord, plain } from '../rules/words.ts';
import { Button } from './button.tsx';
import { Select, Text } from './fields.tsx';
import { Picker } from './picker.tsx';

const PROSE = /goal|question|reason|text|description|message|comment|note|body|answer/i;

/** A form made from a JSON Schema, which starts from `initial`. */
export function useSchemaForm(schema: unknown, initial?: unknown) {
  const [{ field, draft: first }] = useState(() => formOf(schema, initial));
  const [draft, setDraft] = useState(first);
  const [checked, setChecked] = useState(false);
  const uploads = useUploads((token, file) => setDraft((now) => withFile(now, token, file)));
  const { value, faults } = readDraft(field, draft);
  const valid = Object.keys(faults).length === 0;

  return {
    value,
    valid,
    reset() {
      setDraft(first);
      setChecked(false);
    },
    /** Shows the validation errors, and returns whether the value is valid. */
    check(): boolean {
      setChecked(true);
      if (!valid) requestAnimationFrame(() => document.querySelector<HTMLElement>('[aria-invalid=true]')?.focus());
      return valid;
    },
    /** Renders the controls. `label` is for a value that is one field. The API's `refusal` is shown field by field. */
    fields(label: string, refusal?: Error | null): ReactNode {
      const all = { ...faultsIn(refusal), ...(checked && faults) };
      return (
        <UploadsContext value={uploads}>
          <Control {...{ field, draft, label }} path={[]} faults={all} onChange={setDraft} />
        </UploadsContext>
      );
    },
  };
}

/** The API's field paths start at the request body, as in `input.amount`, so drop the first segment. */
function faultsIn(refusal: Error | null | undefined): Faults {
  const errors = refusal instanceof ApiError ? (refusal.problem.errors ?? []) : [];
  return Object.fromEntries(errors.map(({ field, message }) => [field.replace(/^[^.]*\.?/, ''), sayFault(message)]));
}

interface Props {
  field: Field;
  draft: Draft;
  label: string;
  optional?: boolean;
  path: string[];
  faults: Faults;
  onChange(draft: Draft): void;
}

function Control(props: Props) {
  const { field, draft, label, optional, path, faults, onChange } = props;
  const labelled = { label, optional, hint: field.hint, fault: faults[path.join('.')] };
  const typed = {
    value: typeof draft === 'string' ? draft : '',
    onChange: (text: string) => onChange(text || undefined),
  };
  const [wasLong] = useState(typed.value.length > 80 || typed.value.includes('\n'));

  switch (field.kind) {
    case 'text': {
      if (field.format === 'date') return <Text {...labelled} {...typed} type="date" />;
      if (field.format === 'date-time') {
        const local = {
          value: toLocalTime(typed.value),
          onChange: (text: string) => typed.onChange(fromLocalTime(text)),
        };
        return <Text {...labelled} {...local} hint={field.hint ?? 'In your own time zone.'} type="datetime-local" />;
      }
      // A single-line input drops line breaks, and removing a list item can shift a multi-line value into one.
      const long = wasLong || typed.value.includes('\n') || PROSE.test(label);
      return <Text {...labelled} {...typed} lines={long ? 3 : undefined} />;
    }
    case 'number':
      // No `inputMode`: a phone's number pad may lack the minus sign, or have only a comma.
      return <Text {...labelled} {...typed} />;
    case 'choice': {
      const choices = field.choices.map((choice, index): [string, string] => [String(index), choice.label]);
      return <Select {...labelled} {...typed} options={[['', optional ? 'Not given' : 'Choose…'], ...choices]} />;
    }
    case 'free':
      return <Text {...labelled} {...typed} hint={field.hint ?? 'Plain text, or JSON.'} lines={wasLong ? 8 : 3} code />;
    case 'file':
      return <FileField {...labelled} {...{ draft, onChange }} fault={faultWithin(faults, path)} rules={field} />;
    case 'group':
      return (
        <Group {...props} bare={path.length === 0}>
          <Members {...props} members={field.members} />
        </Group>
      );
    case 'variants': {
      const chosen = field.variants.find(({ value }) => isRecord(draft) && draft[field.by] === value);
      const choices = field.variants.map(({ value }): [string, string] => [value, plain(value)]);
      const choose = (value: string) => {
        const variant = field.variants.find((each) => each.value === value);
        onChange(variant && { [field.by]: value, ...draftsOf(variant.members) });
      };
      return (
        <>
          <Select {...labelled} options={[['', 'Choose…'], ...choices]} value={chosen?.value ?? ''} onChange={choose} />
          {chosen && <Members {...props} members={chosen.members} />}
        </>
      );
    }
    case 'list':
      if (field.item.kind === 'file')
        return (
          <FileField {...labelled} {...{ draft, onChange }} fault={faultWithin(faults, path)} rules={field.item} many />
        );
      if (!field.owners) return <List {...props} item={field.item} />;
      return (
        <Picker
          {...labelled}
          offers={{ people: 'any', roles: 'known' }}
          many
          value={Array.isArray(draft) ? draft.map(String) : []}
          onChange={onChange}
        />
      );
  }
}

/** A file has one control, whichever of its parts is at fault. */
function faultWithin(faults: Faults, path: string[]): string | undefined {
  const prefix = path.map((part) => `${part}.`).join('');
  return Object.entries(faults).find(([field]) => `${field}.`.startsWith(prefix))?.[1];
}

function Group({ label, field, bare, children }: Props & { bare?: boolean; children: ReactNode }) {
  if (bare) return children;
  return (
    <fieldset className="stack">
      <legend>{label}</legend>
      {field.hint && <small>{field.hint}</small>}
      {children}
    </fieldset>
  );
}

function Members({ members, draft, path, faults, onChange }: Props & { members: Member[] }) {
  const drafts: Drafts = isRecord(draft) ? draft : {};
  return members.map(({ name, label, required, field }) => (
    <Control
      key={name}
      {...{ field, label, faults }}
      optional={!required || field.nullable}
      draft={drafts[name]}
      path={[...path, name]}
      onChange={(part) => onChange({ ...drafts, [name]: part })}
    />
  ));
}

function List(props: Props & { item: Field }) {
  const { item, draft, label, path, faults, onChange } = props;
  const items = Array.isArray(draft) ? draft : [];
  // Adding an item and removing it again must not turn an omitted list into an empty one.
  const [emptied] = useState<Draft>(Array.isArray(draft) ? [] : draft);
  return (
    <Group {...props}>
      {Object.keys(items).map((place, index) => (
        <div key={place} className="list-item">
          <div className="stack">
            <Control
              field={item}
              label={`${label} ${index + 1}`}
              draft={items[index]}
              path={[...path, place]}
              faults={faults}
              onChange={(part) => onChange(items.with(index, part))}
            />
          </div>
          <Button
            look="quiet"
            aria-label={`Remove ${label} ${index + 1}`}
            onPress={() => onChange(items.length > 1 ? items.toSpliced(index, 1) : emptied)}
          >
            <Trash2 />
          </Button>
        </div>
      ))}
      <div>
        <Button aria-label={`Add to ${label}`} onPress={() => onChange([...items, draftOf(item)])}>
          <Plus />
          Add
        </Button>
      </div>
    </Group>
  );
}
