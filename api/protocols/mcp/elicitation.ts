import type { ElicitRequest } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { Problem } from '../../../domain/base/problem.ts';
import { hasFileField } from '../../../domain/files/arguments.ts';
import { takesFiles } from '../../../domain/files/fields.ts';
import { formOf } from '../../../domain/view/form.ts';
import { questionsIn, type Standing, type WaitView } from '../../../domain/view/standing.ts';
import { answerQuestion } from '../../../services/protocols/answers.ts';
import type { Exchange } from '../exchange.ts';
import { parsed } from '../requests.ts';

/** The kinds of elicitation that a client has declared. */
export interface Modes {
  form: boolean;
  url: boolean;
}

const Elicited = z.object({
  action: z.enum(['accept', 'decline', 'cancel']),
  content: z.record(z.string(), z.unknown()).optional(),
});

/** An empty declaration means forms, as it did before there were links. */
export function modesOf(capabilities: unknown): Modes {
  const { elicitation } = Object(capabilities);
  return { form: Boolean(elicitation && (elicitation.form || !elicitation.url)), url: Boolean(elicitation?.url) };
}

/** What this client can put to its user. A model may fill in a form, so an approval is only ever a link to the portal. */
export function elicitationsOf({ waits }: Standing, modes: Modes): { wait: WaitView; request: ElicitRequest }[] {
  return waits.flatMap((wait) => {
    const { yours, reason, details = [], url } = wait;
    const message = [reason, ...details].join('\n');
    const params =
      modes.form && fitsForm(wait)
        ? { mode: 'form', message, requestedSchema: formOf(wait.schema).schema }
        : modes.url && { mode: 'url', message, url };
    return yours && params ? { wait, request: { method: 'elicitation/create', params } as ElicitRequest } : [];
  });
}

function fitsForm({ kind, schema = {} }: WaitView): boolean {
  return kind !== 'approval' && !takesFiles(schema) && !hasFileField(schema);
}

/**
 * Records a filled or declined form. A dismissed one leaves the question open, and so does any response to a link, which
 * says only that the page was opened. False if nothing was recorded.
 */
export async function takeElicited(
  exchange: Exchange,
  standing: Standing,
  id: string,
  response: unknown,
): Promise<boolean> {
  const { services, request } = exchange;
  const question = questionsIn(standing).find((wait) => wait.id === id && fitsForm(wait));
  if (!question) return false;
  const { action, content } = parsed(Elicited, response, 'response');
  if (action === 'cancel' || (action === 'accept' && !content)) return false;
  const value = content && formOf(question.schema).read(content);
  if (action === 'accept' && value === undefined) throw Problem.invalid([{ field: 'answer', message: 'is required' }]);
  await answerQuestion(
    services.db,
    request.caller,
    standing.missionId,
    id,
    action === 'accept' ? { value } : 'declined',
  );
  services.committed();
  return true;
}
