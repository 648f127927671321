import { X } from 'lucide-react';
import { use } from 'react';
import { type Draft, fileOf } from '../rules/draft.ts';
import { type FileRules, MAX_FILE_BYTES, sizeOf, typeNames } from '../rules/files.ts';
import { capital } from '../rules/words.ts';
import { Bar } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Files } from '../ui/fields.tsx';
import { FileLink } from './link.tsx';
import { type Upload, type Uploads, UploadsContext } from './uploads.ts';

interface Props {
  label: string;
  hint?: string;
  fault?: string;
  optional?: boolean;
  rules: FileRules;
  /** The draft is a list. */
  many?: boolean;
  draft: Draft;
  onChange(draft: Draft): void;
}

/** Uploads each file as soon as it is chosen. */
export function FileField({ rules, many, draft, onChange, hint, ...labelled }: Props) {
  const uploads = use(UploadsContext);
  if (!uploads) throw new Error('A file field needs a form.');
  const items = [draft].flat().filter((item) => typeof item === 'string');
  const { accept, maxBytes = MAX_FILE_BYTES } = rules;
  const limits = capital(`${accept ? `${typeNames(accept)}, ` : ''}up to ${sizeOf(maxBytes)}${many ? ' each' : ''}.`);

  const change = (next: string[]) => {
    for (const item of items) if (!next.includes(item)) uploads.cancel(item);
    onChange(many && next.length > 0 ? next : next[0]);
  };
  const choose = (files: File[]) => {
    if (files.length > 0) change([...(many ? items : []), ...files.map((file) => uploads.start(file, rules))]);
  };

  return (
    <Files
      {...labelled}
      hint={hint ? `${hint} ${limits}` : limits}
      accept={accept}
      multiple={many}
      value={[]}
      onChange={choose}
    >
      <ChosenFiles items={items} uploads={uploads} onChange={change} />
    </Files>
  );
}

interface ChosenProps {
  /** Each is an upload's token, or a stored file's reference as JSON. */
  items: string[];
  uploads: Uploads;
  onChange(items: string[]): void;
}

export function ChosenFiles({ items, uploads, onChange }: ChosenProps) {
  if (items.length === 0) return null;
  return (
    <ul className="chosen">
      {Object.entries(items).map(([place, item]) => {
        const [file, upload] = [fileOf(item), uploads.byToken[item]];
        function remove() {
          uploads.cancel(item);
          onChange(items.toSpliced(Number(place), 1));
        }
        return (
          <li key={place}>
            {file ? <FileLink file={file} /> : upload && <Progress {...upload} />}
            {upload?.retry && <Button onPress={upload.retry}>Try again</Button>}
            <Button look="quiet" aria-label={`Remove ${(file ?? upload)?.name}`} onPress={remove}>
              <X />
            </Button>
          </li>
        );
      })}
    </ul>
  );
}

function Progress({ name, share, fault }: Upload) {
  const percent = Math.floor(share * 100);
  return (
    <span className="stack tight">
      <bdi>{name}</bdi>
      {fault ? (
        <small className="fault" role="alert">
          Not uploaded. {fault}
        </small>
      ) : (
        <span className="row" role="progressbar" aria-label={`Uploading ${name}`} aria-valuenow={percent}>
          <Bar share={share} />
          <small>{percent}%</small>
        </span>
      )}
    </span>
  );
}
