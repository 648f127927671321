import { toMs } from '../../domain/base/duration.ts';
import { type Channel, openChannels } from '../../services/chat/channel.ts';
import { findFaults } from '../../services/chat/faults.ts';
import type { Log } from '../../services/log.ts';
import type { Database } from '../../services/store/db/database.ts';
import { type Environment, publicUrl } from '../config/environment.ts';
import type { Config } from '../config/schema.ts';
import { examine, type Finding, failed, ok, type Verdict } from './finding.ts';

/** Tries each chat platform's credentials, and sends nothing. */
export async function checkChannels(env: Environment, config: Config, log: Log, db?: Database): Promise<Finding[]> {
  const channels = await openChannels(config.channels, log);
  return Promise.all(channels.map((channel) => examine(`Channel ${channel.name}`, () => check(env, channel, db))));
}

async function check(env: Environment, { settings, platform, redact }: Channel, db?: Database): Promise<Verdict> {
  const verdict = await platform
    .check(AbortSignal.timeout(toMs(settings.timeout)))
    .then(ok, (error) => failed(error, `Check the settings under channels.${settings.name}.${settings.platform}.`));
  const faults = verdict.status === 'ok' ? await findFaults(db, settings, publicUrl(env)) : [];
  const detail = redact([verdict.detail, ...faults].join(' '));
  return { ...verdict, detail, ...(faults.length > 0 && { status: 'warning' }) };
}
