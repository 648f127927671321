import { ArrowUp, Paperclip } from 'lucide-react';
import { type KeyboardEvent, useLayoutEffect, useRef, useState } from 'react';
import { ChosenFiles } from '../files/field.tsx';
import { Button } from '../ui/button.tsx';
import type { Outbox } from './outbox.ts';

/** Not on a touch screen, where the focus would raise a keyboard over the conversation. */
export function focusComposer(): void {
  if (!matchMedia('(pointer: coarse)').matches) document.querySelector<HTMLElement>('.composer textarea')?.focus();
}

/** Enter sends, and Shift+Enter breaks the line. A file may be chosen, pasted or dropped. */
export function Composer({ outbox, placeholder }: { outbox: Outbox; placeholder: string }) {
  const { draft, action, isBusy } = outbox;
  const { text, items, files } = draft;
  const [field, picker] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  const [tried, setTried] = useState(false);

  // Grows with its text. Firefox and Safari 17 lack `field-sizing`.
  useLayoutEffect(() => {
    const style = field.current?.style;
    style?.setProperty('height', 'auto');
    if (text) style?.setProperty('height', `${field.current?.scrollHeight}px`);
  }, [text, field]);

  const obstacle = [
    isBusy &&
      (action.error ? 'Send your last message again, or discard it.' : 'Your last message is still being sent.'),
    files.length < items.length && 'A file is not uploaded yet. Wait for it, or remove it.',
    !text.trim() && items.length > 0 && 'Write a few words to go with it.',
  ].find(Boolean);

  function submit() {
    if (!text.trim() && items.length === 0) return;
    setTried(Boolean(obstacle));
    if (obstacle) return;
    outbox.send({ text: text.trim(), files: files.length > 0 ? files : undefined });
    draft.clear();
    focusComposer();
  }
  function onKeyDown(event: KeyboardEvent) {
    // An input method confirms a word with Enter. Safari tells that only by the code 229.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    submit();
  }

  return (
    <form
      className="composer"
      aria-label="Write a message"
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
      onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length === 0) return;
        event.preventDefault();
        draft.attach([...event.dataTransfer.files]);
      }}
    >
      <ChosenFiles items={items} uploads={draft.uploads} onChange={draft.setItems} />
      <div className="line">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            draft.attach([...(target.files ?? [])]);
            target.value = '';
          }}
        />
        <Button look="quiet" aria-label="Attach files" onPress={() => picker.current?.click()}>
          <Paperclip />
        </Button>
        <textarea
          ref={field}
          rows={1}
          dir="auto"
          enterKeyHint="send"
          aria-label="Message"
          placeholder={placeholder}
          value={text}
          onChange={({ target }) => draft.setText(target.value)}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData }) => {
            // An office program offers copied text as a picture too.
            if (!clipboardData.types.includes('text/plain')) draft.attach([...clipboardData.files]);
          }}
        />
        <Button type="submit" look={text.trim() ? 'primary' : 'quiet'} aria-label="Send">
          <ArrowUp />
        </Button>
      </div>
      {tried && obstacle && <small role="alert">{obstacle}</small>}
    </form>
  );
}
