import { MAX_FILES } from '../../domain/files/file.ts';
import { refsIn } from '../../domain/files/references.ts';
import type { Context } from '../context.ts';
import type { ThreadMessage } from '../primitives/await.ts';

/** A mission's first prompt: the thread's history and open missions, then the goal. */
export function firstPrompt({ mission: { thread } }: Context, goal: string): string {
  const said = thread.earlier.map(({ role, text }) => `${role}: ${text}`);
  const open = thread.open.map(
    ({ agent, request, standing }) => `- ${agent}, asked ${JSON.stringify(request)}. ${standing}`,
  );
  const sections = [
    section('Earlier in this conversation:', said),
    section('Already under way for this person. Do not start any of it again:', open),
  ].flat();
  return sections.length > 0 ? [...sections, `Their message now:\n${goal}`].join('\n\n') : goal;
}

export function followUps({ mission }: Context, messages: ThreadMessage[]) {
  const lines = messages.map(({ by, text }) => (by === mission.requester.subject ? text : `From ${by}: ${text}`));
  const files = refsIn(messages);
  if (files.length > MAX_FILES) lines.push(`[Only the first ${MAX_FILES} of their ${files.length} files follow.]`);
  const [prompt] = section(
    'Sent while you were working, and already told where things stood. It approves nothing:',
    lines,
  );
  return { prompt, files: files.slice(0, MAX_FILES) };
}

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [[heading, ...lines].join('\n')] : [];
}
