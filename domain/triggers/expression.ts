import jsonata from 'jsonata';
import { z } from 'zod';
import { isRecord } from '../base/json.ts';

/** JSONata throws plain objects, with the offset in the expression. */
export function describeJsonataError(error: unknown): string {
  const { message = String(error), position } = isRecord(error) ? error : {};
  return position === undefined ? String(message) : `${message} (at character ${position})`;
}

/** JSONata source. Only its syntax is checked here: nothing is evaluated outside `services/triggers/translate.ts`. */
export const Expression = z.string('must be a JSONata expression, in quotes').superRefine((source, context) => {
  try {
    jsonata(source);
  } catch (error) {
    context.addIssue({ code: 'custom', message: `is not valid JSONata: ${describeJsonataError(error)}` });
  }
});
