import { useEffect, useState } from 'react';
import type { Entry } from '../../client/index.ts';
import type { TextEvent } from '../../domain/models/turn.ts';
import { godwit, isRefusal, queries } from '../connection.ts';

/** The least intervals between renders, and between refetches of the mission, however fast entries arrive. */
const DRAW_MS = 120;
const REFRESH_MS = 600;

export interface Ledger {
  entries: Entry[];
  /** What each model call in flight has written so far, by step. */
  writing: [step: string, text: string][];
}

const EMPTY: Ledger = { entries: [], writing: [] };

/** Streams a mission's entries. Each new one invalidates the queries whose key begins `['mission', id]` or `refreshes`. */
export function useLedger(id: string, { refreshes = '', enabled = true } = {}): Ledger {
  const [ledger, setLedger] = useState(EMPTY);
  useEffect(() => {
    if (enabled) return follow(id, refreshes ? [refreshes] : ['mission', id], setLedger);
  }, [id, refreshes, enabled]);
  return enabled ? ledger : EMPTY;
}

function follow(id: string, queryKey: string[], show: (ledger: Ledger) => void): () => void {
  const entries: Entry[] = [];
  const writing = new Map<string, string>();
  let shown: Entry[] = [];
  let stream: AbortController | undefined;

  const draw = throttled(DRAW_MS, () => {
    if (shown.length !== entries.length) shown = [...entries];
    show({ entries: shown, writing: [...writing] });
  });
  const refresh = throttled(REFRESH_MS, () => queries.invalidateQueries({ queryKey }));

  function onText(event: TextEvent) {
    if (event.kind === 'reset') writing.delete(event.step);
    else writing.set(event.step, (writing.get(event.step) ?? '') + event.text);
    draw();
  }

  async function listen(signal: AbortSignal) {
    while (!signal.aborted && entries.at(-1)?.kind !== 'ended') {
      try {
        for await (const entry of godwit.missions.events(id, { after: entries.length, signal, onText })) {
          if (signal.aborted) return;
          entries.push(entry);
          if (entry.kind === 'turn' || entry.kind === 'fetch') writing.delete(entry.step);
          if (entry.kind === 'ended') writing.clear();
          draw();
          refresh();
        }
        return;
      } catch (error) {
        // Refetch the mission, whose query displays the error.
        if (!signal.aborted) refresh();
        if (isRefusal(error, 401, 403, 404)) return;
        await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
      }
    }
  }

  // Without HTTP/2 a browser allows 6 connections per server, so a hidden tab closes its stream.
  function sync() {
    stream?.abort();
    if (document.hidden) return;
    stream = new AbortController();
    writing.clear();
    void listen(stream.signal);
  }

  sync();
  document.addEventListener('visibilitychange', sync);
  return () => {
    document.removeEventListener('visibilitychange', sync);
    stream?.abort();
  };
}

/** Each run awaits the previous one. A refetch cancels one in flight, so on a slow link none would finish. */
function throttled(ms: number, run: () => unknown): () => void {
  let due = false;
  let running: unknown;
  return () => {
    if (due) return;
    due = true;
    setTimeout(async () => {
      await running;
      due = false;
      running = run();
    }, ms);
  };
}
