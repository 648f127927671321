import { type Triggers, toTriggers } from '../../domain/triggers/settings.ts';
import { Readers } from '../files/readers.ts';
import type { Log } from '../log.ts';
import { Counters } from '../telemetry/counters.ts';
import { Receiver, type Shared } from './receiver.ts';
import type { Job, Translation } from './translate.ts';

/** A receiver for each trigger, by name. */
export type Receivers = ReadonlyMap<string, Receiver>;

export function startTriggers(
  settings: Triggers,
  { log, ...given }: Pick<Shared, 'db' | 'events' | 'limits'> & { log: Log },
): { receivers: Receivers; stop(): Promise<void> } {
  const counters = new Counters(given.db, log);
  const translators = new Readers<Job, Translation>({
    module: 'services/triggers/translate.js',
    name: 'translate',
    work: { name: "Evaluating the trigger's expressions", overLimit: 'invalid' },
    timeout: '5s',
    memoryMiB: 512,
    advice: { time: "see the trigger's timeout", memory: 'simplify them' },
  });
  const shared = { ...given, counters, translators };
  return {
    receivers: new Map(toTriggers(settings).map((trigger) => [trigger.name, new Receiver(trigger, shared)])),
    stop() {
      translators.stop();
      return counters.stop();
    },
  };
}
