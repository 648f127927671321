// Turns a webhook into commands. It runs in a child process, since an expression may never end or take all memory.
import jsonata from 'jsonata';
import type { z } from 'zod';
import { isRecord } from '../../domain/base/json.ts';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { isDeeperThan, safeParseEarly } from '../../domain/base/size.ts';
import { Name } from '../../domain/base/text.ts';
import { KeyedEvent } from '../../domain/mission/business-key.ts';
import { Submission } from '../../domain/mission/mission.ts';
import { MAX_ITEMS } from '../../domain/triggers/delivery.ts';
import { describeJsonataError } from '../../domain/triggers/expression.ts';
import type { Rule, Trigger } from '../../domain/triggers/settings.ts';
import { type RawRequest, standardFamily, type Verification } from '../../domain/triggers/signature.ts';
import { parseBody } from './body.ts';

export interface Job extends RawRequest, Pick<Trigger, 'name' | 'each' | 'deliveryId' | 'itemId' | 'rules'> {
  scheme: Verification['scheme'];
  /** The deepest nesting of one command, and the most JSON of all of them together. */
  limits: { nesting: number; bytes: number };
}

export type Command = { submission: Submission; event?: never } | { event: KeyedEvent; submission?: never };

/** An item with neither `command` nor `error` fits no rule. */
export interface TranslatedItem {
  rule?: number;
  id?: string;
  command?: Command;
  error?: string;
}

export interface Translation {
  deliveryId?: string;
  items: TranslatedItem[];
}

/** Gives an expression's result for an item. `setting` names the expression in an error. */
type Evaluate = (setting: string, source: string, item: unknown) => Promise<unknown>;

/** Deeper recursion is refused by name, before it reaches the memory limit. */
const MAX_STACK = 2000;
const compiled = new Map<string, jsonata.Expression>();

export async function translate(job: Job): Promise<Translation> {
  const body = parseBody(job);
  const evaluate = evaluator({ body, headers: job.headers });
  const deliveryId = job.deliveryId
    ? toName('deliveryId', await evaluate('deliveryId', job.deliveryId, body))
    : usualDeliveryId(job, body);
  const found = job.each ? [(await evaluate('each', job.each, body)) ?? []].flat() : [body];
  if (found.length > MAX_ITEMS) {
    throw new Problem('too_large', `The request has ${found.length} items, and the limit is ${MAX_ITEMS}.`);
  }

  const items: TranslatedItem[] = [];
  let bytes = 0;
  for (const item of found) {
    const translated = await translateItem(job, item, evaluate);
    bytes += Buffer.byteLength(JSON.stringify(translated));
    if (bytes > job.limits.bytes) {
      throw new Problem('too_large', `The items' inputs and values come to over ${job.limits.bytes} bytes.`);
    }
    items.push(translated);
  }
  return { deliveryId, items };
}

function usualDeliveryId({ scheme, headers }: Job, body: unknown): string | undefined {
  const id = {
    github: headers['x-github-delivery'],
    stripe: isRecord(body) ? body.id : undefined,
    standard: headers[`${standardFamily(headers)}-id`],
    hmac: headers['idempotency-key'],
    bearer: headers['idempotency-key'],
  }[scheme];
  return id ? toName('the delivery id', id) : undefined;
}

/** The first rule whose `when` holds takes the item. */
async function translateItem(job: Job, item: unknown, evaluate: Evaluate): Promise<TranslatedItem> {
  for (const [index, rule] of job.rules.entries()) {
    const field = (name: string, source: string) => evaluate(`rules.${index}.${name}`, source, item);
    try {
      if (rule.when && !(await evaluate('when', '$boolean(it)', { it: await field('when', rule.when) }))) continue;
      const id = job.itemId && toName('itemId', await evaluate('itemId', job.itemId, item));
      return { rule: index, id, command: await toCommand(job, rule, field) };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return { rule: index, error: error.message };
    }
  }
  return {};
}

async function toCommand(job: Job, rule: Rule, field: (name: string, source: string) => Promise<unknown>) {
  const checked = <Schema extends z.ZodType>(schema: Schema, command: object): z.infer<Schema> => {
    const parsed = safeParseEarly(schema, toJson(command, job.limits.nesting));
    if (parsed.error) throw Problem.invalid(fieldErrors(parsed.error));
    return parsed.data;
  };
  const key = rule.key && toName('key', await field('key', rule.key));
  if (rule.event) {
    const { event: name, agent, keepFor } = rule;
    return {
      event: checked(KeyedEvent, { name, key, agent, keepFor, value: await field('value', rule.value ?? '$') }),
    };
  }
  const input = await field('input', rule.input ?? '$');
  if (input === undefined) throw refusal('input', 'gave nothing');
  const own = rule.labels ? ((await field('labels', rule.labels)) ?? {}) : {};
  const labels = isRecord(own) ? { trigger: job.name, ...own } : own;
  return { submission: checked(Submission, { agent: rule.start, key, input, labels }) };
}

function evaluator(bindings: Record<string, unknown>): Evaluate {
  return async (setting, source, item) => {
    const expression = compiled.get(source) ?? jsonata(source, { stack: MAX_STACK });
    compiled.set(source, expression);
    try {
      return await expression.evaluate(item, bindings);
    } catch (error) {
      throw refusal(setting, describeJsonataError(error));
    }
  };
}

/** A key or an id. A whole number counts as its digits. */
function toName(setting: string, value: unknown): string {
  if (value === undefined || value === null) throw refusal(setting, 'gave nothing');
  const parsed = Name.safeParse(Number.isSafeInteger(value) ? String(value) : value);
  if (parsed.error) throw refusal(setting, 'must give a whole number, or 1 to 200 printable characters');
  return parsed.data;
}

/** Refuses what the API would refuse in a body, and what JSON would change in silence. */
function toJson(command: object, nesting: number): unknown {
  const unfit = (why: string) => new Problem('invalid', `The rule's result ${why}.`);
  // A JSONata function refers to itself, so it counts as too deep.
  if (isDeeperThan(nesting, command)) throw unfit(`holds a function, or is nested more than ${nesting} levels deep`);
  const text = JSON.stringify(command, (key, part) => {
    if (typeof part === 'function') throw unfit('holds a function');
    if (typeof part === 'number' && !Number.isFinite(part)) throw unfit('holds a number that is not finite');
    if (key === '__proto__' || (key === 'constructor' && isRecord(part) && Object.hasOwn(part, 'prototype'))) {
      throw unfit('holds the key "__proto__", or "prototype" under "constructor"');
    }
    return part;
  });
  return JSON.parse(text);
}

function refusal(field: string, message: string): Problem {
  return Problem.invalid([{ field, message }]);
}
