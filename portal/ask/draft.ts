import { useLayoutEffect, useState } from 'react';
import type { FileRef, MessageRequest } from '../../client/index.ts';
import { useUploads } from '../files/uploads.ts';
import { fileOf } from '../rules/draft.ts';
import { useSessionText, useSessionValue } from '../shell/session.ts';

const toItem = (file: FileRef) => JSON.stringify(file);

/** The message being written. Its text, and the files that have finished uploading, survive a reload. */
export function useMessageDraft(place: string) {
  const [text, setText] = useSessionText(`message on ${place}`);
  const [saved = [], save] = useSessionValue<string[]>(`files on ${place}`);
  // As in a form's draft, an item is an upload's token, and then the stored file's reference.
  const [items, setItems] = useState(saved);
  const uploads = useUploads((token, file) =>
    setItems((now) => now.map((each) => (each === token ? toItem(file) : each))),
  );
  const stored = items.filter(fileOf);
  useLayoutEffect(() => {
    if (stored.join() !== saved.join()) save(stored);
  });

  return {
    text,
    setText,
    items,
    setItems,
    uploads,
    files: stored.flatMap((item) => fileOf(item) ?? []),
    attach: (files: File[]) => setItems([...items, ...files.map((file) => uploads.start(file, {}))]),
    clear() {
      setText('');
      setItems([]);
    },
    /** Puts a refused message back, before anything written since. */
    restore({ text: refused, files = [] }: MessageRequest) {
      setText(text ? `${refused}\n${text}` : refused);
      setItems([...files.map(toItem), ...items]);
    },
  };
}
