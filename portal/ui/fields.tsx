import { Search as SearchIcon } from 'lucide-react';
import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import {
  Form as AriaForm,
  Text as AriaText,
  FieldError,
  Input,
  Label,
  SearchField,
  TextArea,
  TextField,
  type TextFieldProps,
} from 'react-aria-components';

const TYPING_PAUSE_MS = 300;

interface Labelled {
  label: string;
  hint?: string;
  fault?: string;
  optional?: boolean;
}

/** Ctrl-Enter submits the form from a multi-line field too. */
export function Form({ onSubmit, children }: { onSubmit(): void; children: ReactNode }) {
  return (
    <AriaForm
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onSubmit();
      }}
    >
      {children}
    </AriaForm>
  );
}

export function Text(props: Labelled & TextFieldProps & { lines?: number; code?: boolean }) {
  const { label, hint, fault, optional, lines, code, ...rest } = props;
  return (
    <TextField
      className="field"
      validationBehavior={fault ? 'aria' : 'native'}
      isInvalid={fault ? true : undefined}
      // React Aria checks again on `change`, at a blur. Its error would then vanish, and move the button being pressed.
      onInput={({ currentTarget }) => currentTarget.dispatchEvent(new Event('change'))}
      {...rest}
    >
      <Label>
        {label}
        {optional && <small> (optional)</small>}
      </Label>
      {lines ? (
        <TextArea
          rows={lines}
          className={code ? 'code' : ''}
          onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
            if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
          }}
        />
      ) : (
        <Input />
      )}
      {hint && <AriaText slot="description">{hint}</AriaText>}
      <FieldError className="fault">{fault}</FieldError>
    </TextField>
  );
}

interface SelectProps extends Labelled {
  /** Pairs of value and label. */
  options: [string, string][];
  value: string;
  onChange(value: string): void;
}

/** A native select, which works best on a phone. */
export function Select({ label, hint, fault, optional, options, value, onChange }: SelectProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>
        {label}
        {optional && <small> (optional)</small>}
      </label>
      <select
        id={id}
        value={value}
        aria-invalid={Boolean(fault)}
        aria-describedby={fault || hint ? `${id}-note` : undefined}
        onChange={(event) => onChange(event.target.value)}
      >
        {options.map(([key, name]) => (
          <option key={key} value={key}>
            {name}
          </option>
        ))}
      </select>
      {(fault || hint) && (
        <small id={`${id}-note`} className={fault && 'fault'}>
          {fault ?? hint}
        </small>
      )}
    </div>
  );
}

export function Check(props: { checked: boolean; onChange(checked: boolean): void; children: ReactNode }) {
  return (
    <label className="check">
      <input type="checkbox" checked={props.checked} onChange={(event) => props.onChange(event.target.checked)} />
      {props.children}
    </label>
  );
}

/** A search field that debounces `onChange` by 300 ms. */
export function Search(props: { label: string; placeholder: string; value: string; onChange(value: string): void }) {
  const { label, placeholder, value, onChange } = props;
  const [typed, setTyped] = useState<string>();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);

  function type(text: string) {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      onChange(text);
      setTyped(undefined);
    }, TYPING_PAUSE_MS);
  }

  return (
    <SearchField className="field search" value={typed ?? value} onChange={type}>
      <Label>{label}</Label>
      <Input placeholder={placeholder} />
      <SearchIcon />
    </SearchField>
  );
}

interface FilesProps extends Labelled {
  hint: string;
  accept?: string[];
  multiple?: boolean;
  value: File[];
  onChange(files: File[]): void;
  children?: ReactNode;
}

/** The input is emptied after each choice. Otherwise choosing a file again, once it is mended, would go unnoticed. */
export function Files({ label, hint, fault, optional, accept, multiple, value, onChange, children }: FilesProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>
        {label}
        {optional && <small> (optional)</small>}
      </label>
      <div className="files">
        <input
          id={id}
          type="file"
          title=""
          accept={accept?.join()}
          multiple={multiple}
          aria-invalid={fault ? true : undefined}
          aria-describedby={`${id}-chosen ${id}-hint`}
          onChange={({ target }) => {
            onChange([...(target.files ?? [])]);
            target.value = '';
          }}
        />
        <span className="button" aria-hidden>
          Choose…
        </span>
        <span id={`${id}-chosen`} className="clamp">
          {value.map(({ name }) => name).join(', ') || 'or drop here'}
        </span>
      </div>
      {children}
      <small id={`${id}-hint`} className={fault && 'fault'}>
        {fault ?? hint}
      </small>
    </div>
  );
}

/** A browser lets a page read a file only as it was when it was chosen. */
export async function readFile(file: File): Promise<Uint8Array> {
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new Error(`“${file.name}” has changed or moved since you chose it. Choose it again.`);
  }
}
