import { createTransport } from 'nodemailer';
import addressparser from 'nodemailer/lib/addressparser';
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { nameOf } from '../../domain/identity/identity.ts';
import type { MissionStatus } from '../../domain/mission/mission.ts';
import { MAIL_ROUTE } from '../../domain/notifications/delivery.ts';
import { composeEmail, line } from '../../domain/notifications/email.ts';
import { isAskedOf, type Notification, subjectOf } from '../../domain/notifications/notification.ts';
import { mayDecide, standsInFor, whyNotApprove } from '../../domain/waits/eligibility.ts';
import { isPastDeadline, type Wait } from '../../domain/waits/wait.ts';
import { Directory } from '../intsvc/index.ts';
import { redactor } from '../secrets.ts';
import type { Database } from '../store/db/database.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import { readWaits } from '../store/queries/waits.ts';
import { TIMED_OUT, withTimeout } from '../timeout.ts';
import { peopleOf } from './audience.ts';
import { type DeliveryRoute, Refusal, type RouteSettings } from './route.ts';

export interface MailSettings extends RouteSettings {
  url: string;
  user?: string;
  password?: string;
  starttls?: 'required' | 'optional' | 'off';
  from: string;
  statuses: MissionStatus[];
}

interface NodemailerError {
  code?: string;
  /** The SMTP command that was refused, and the reply's code. */
  command?: string;
  responseCode?: number;
}

const LOGIN_REQUIRED = 530;

export function mailRoute(db: Database, settings: MailSettings): DeliveryRoute {
  const directory = new Directory(db);
  const transport = transportFor(settings);
  const domain = domainOf(settings.from);

  return {
    name: MAIL_ROUTE,
    settings,
    // Mail servers limit the connections of one client.
    concurrency: 3,
    redact: redactor([settings.password ?? '']),

    async send(notification, { id, recipient = '' }, signal) {
      const { tenant, threadId, at, wait } = notification;
      const asked = wait && (await stillAsked(tenant, wait, recipient));
      if (wait && !asked) return 'skipped';
      const to = await addressesOf(notification, recipient);
      const requester = await requesterOf(notification);
      const thread = `<thread_${fingerprint([tenant, threadId])}@${domain}>`;
      await transport
        .sendMail({
          ...composeEmail({ ...notification, wait: asked?.wait }, requester, asked?.owners),
          from: settings.from,
          to,
          date: new Date(at),
          messageId: `<${id}@${domain}>`,
          inReplyTo: thread,
          references: thread,
          headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'All' },
          signal,
        })
        .catch((error) => {
          throw isPermanent(error) ? new Refusal(messageOf(error)) : error;
        });
      return 'delivered';
    },
  };

  /**
   * The wait as it is now, if it still needs the recipient, since a mail may go out hours after its entry. `owners` has
   * the names of those whose delegate the recipient is.
   */
  async function stillAsked(tenant: string, then: Wait, recipient: string) {
    const [wait] = await readWaits(db, [then]);
    if (wait?.status !== 'open' || isPastDeadline(wait, clock.now())) return undefined;
    const subject = subjectOf(recipient);
    if (!subject) return wait.owners.includes(recipient) ? { wait } : undefined;
    const { roles = [] } = (await directory.findPerson(tenant, subject)) ?? {};
    const reader = await withDelegators(db, { tenant, subject, roles });
    if (wait.kind === 'approval' ? whyNotApprove(wait, reader) : !mayDecide(wait, reader)) return undefined;
    return { wait, owners: standsInFor(wait, reader).map(nameOf) };
  }

  async function addressesOf({ tenant, wait }: Notification, recipient: string) {
    const people = (await peopleOf(db, tenant, recipient)).filter(({ id }) => !wait || isAskedOf(wait, id));
    const addresses = people.flatMap(({ name, email }) => (email ? { name: line(name), address: email } : []));
    if (addresses.length > 0) return addresses;
    throw new Refusal(
      subjectOf(recipient)
        ? `The directory has no mail address for ${recipient}.`
        : `The directory has nobody with ${recipient} and a mail address${wait ? ' who could decide this' : ''}.`,
    );
  }

  async function requesterOf({ tenant, missionId }: Notification): Promise<string> {
    const mission = db.selectFrom('missions').select('requester').where('id', '=', missionId);
    const { requester } = await mission.executeTakeFirstOrThrow();
    const person = await directory.findPerson(tenant, requester);
    return person && person.name !== requester ? `${person.name} (${requester})` : requester;
  }
}

/** Connects and logs in, within the time limit of one mail. */
export async function verifyMail(settings: MailSettings): Promise<void> {
  const outcome = await withTimeout(toMs(settings.timeout), transportFor(settings).verify());
  if (outcome === TIMED_OUT) throw new Error(`It did not answer within ${settings.timeout}.`);
}

/** The domain of `from`, if that is exactly one address. */
export function domainOf(from: string): string | undefined {
  const [sender, ...others] = addressparser(from);
  return others.length === 0 ? /^[^@\s]+@([^@\s]+)$/.exec(sender?.address ?? '')?.[1] : undefined;
}

function transportFor({ url, user, password, starttls = user ? 'required' : 'optional' }: MailSettings) {
  return createTransport({
    url,
    auth: user ? { user, pass: password } : undefined,
    requireTLS: starttls === 'required',
    ignoreTLS: starttls === 'off',
  });
}

/**
 * Whether this one mail is refused for good: its recipient or its content. A refusal of our greeting, login or sender
 * is the same for every mail, and ends when an operator mends the setting, so those are retried.
 */
function isPermanent({ responseCode, code, command }: NodemailerError): boolean {
  if (!responseCode) return code === 'EENVELOPE';
  return responseCode >= 500 && responseCode !== LOGIN_REQUIRED && (command === 'RCPT TO' || command === 'DATA');
}
