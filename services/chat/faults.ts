import { Problem } from '../../domain/base/problem.ts';
import type { ChatSettings } from '../../domain/chat/settings.ts';
import { toInput } from '../../domain/threads/thread.ts';
import { chooseVersion } from '../missions/submit.ts';
import type { Database } from '../store/db/database.ts';

/** What will keep a channel from working in full. Without a database, its agent is not checked. */
export async function findFaults(
  db: Database | undefined,
  { agent, whatsapp }: ChatSettings,
  publicUrl?: string,
): Promise<string[]> {
  const faults = [
    !publicUrl && 'GODWIT_PUBLIC_URL is not set, so cards have no link to the portal.',
    whatsapp && !whatsapp.template && 'It has no template, so nobody can be reached who has not written for 24 hours.',
    db && (await whyNoMessage(db, agent)),
  ];
  return faults.filter((fault) => typeof fault === 'string');
}

async function whyNoMessage(db: Database, agent: string): Promise<string | undefined> {
  try {
    toInput((await chooseVersion(db, { agent })).manifest, '');
    return undefined;
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}
