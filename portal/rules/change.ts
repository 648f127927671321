import type { AuditRecord, ChangeKind } from '../../domain/audit/record.ts';
import { listed, moment, plain } from './words.ts';

type Details = AuditRecord['details'];

const names = (value: unknown) => listed([value ?? []].flat().map(String));
const because = ({ reason }: Details) => (reason ? `: ${reason}` : '.');
const rolesOf = ({ given, taken }: Details) =>
  [names(given) && ` Roles given: ${names(given)}.`, names(taken) && ` Roles taken: ${names(taken)}.`].join('');
const held = ({ missionId, agent }: Details) => (agent ? `the missions of ${agent}` : `mission ${missionId}`);

const SENTENCES: Record<ChangeKind, (target: string, details: Details) => string> = {
  'key.created': (_, { subject, roles }) => `A key was made for ${subject}, with ${names(roles) || 'no role'}.`,
  'key.renewed': (_, { subject }) => `A key of ${subject} got a new secret.`,
  'key.revoked': (_, { subject }) => `A key of ${subject} was revoked.`,
  'person.roles': (_, details) => `The roles of ${details.name} changed.${rolesOf(details)}`,
  'person.left': (_, details) => `${details.name} was marked as having left.${rolesOf(details)}`,
  'person.returned': (_, details) => `${details.name} was marked as active again.${rolesOf(details)}`,
  'person.removed': (_, details) => `${details.name} was removed from the directory.${rolesOf(details)}`,
  'document.readers': (id, { readers }) => `The document ${id} may now be read by ${names(readers) || 'everyone'}.`,
  'document.removed': (id) => `The document ${id} was removed.`,
  'delegation.created': (_, { owner, to, until }) => `${to} decides for ${owner} until ${moment(String(until))}.`,
  'delegation.ended': (_, { owner, to }) => `${to} no longer decides for ${owner}.`,
  'hold.placed': (_, details) => `A legal hold was placed on ${held(details)}${because(details)}`,
  'hold.released': (_, details) => `The legal hold on ${held(details)} was released${because(details)}`,
  'schedule.added': (name) => `The schedule ${name} was added.`,
  'schedule.changed': (name) => `The schedule ${name} was changed.`,
  'schedule.removed': (name) => `The schedule ${name} was removed.`,
  'schedule.paused': (name, details) => `The schedule ${name} was paused${because(details)}`,
  'schedule.resumed': (name) => `The schedule ${name} was resumed.`,
  'schedule.run': (name) => `The schedule ${name} was run by hand.`,
  'cap.raised': (name, details) => `The spending cap ${name} was raised to $${details.costUsd}${because(details)}`,
};

/** A kind that only a later release knows is shown by its name. */
export function describeChange({ kind, target = '', details }: AuditRecord): string {
  return SENTENCES[kind as ChangeKind]?.(target, details) ?? `${plain(kind.replace('.', ' '))}: ${target}`;
}
