import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { toJsonSchema } from '../base/schema.ts';
import { Name } from '../base/text.ts';
import { type FileRef, MAX_FILES } from '../files/file.ts';
import { file } from '../files/schema.ts';
import { ToolSpec } from './tool.ts';

/** The input of the tool that stands for a remote agent. */
export const RemoteCall = z.strictObject({
  message: z.string().min(1).optional().describe('What the agent is to do, or the answer to its question.'),
  data: z.record(z.string(), z.unknown()).optional().describe('Structured input, if the agent asks for that.'),
  files: z.array(file()).max(MAX_FILES).optional(),
  taskId: Name.optional().describe('From an earlier result: to answer its question, or to follow it up.'),
});
export type RemoteCall = z.infer<typeof RemoteCall>;

export interface RemoteResult {
  /** With `input_required`, `text` is the agent's question. An agent never gets `working`: its mission waits. */
  status: 'completed' | 'input_required' | 'working';
  taskId: string;
  text: string;
  data?: unknown[];
  files?: FileRef[];
  /** The addresses of files on other servers, which are not fetched. */
  links?: string[];
}

/** Whether the result of a long-running tool says only that its work has begun. */
export function isUnderWay(result: unknown): result is RemoteResult {
  return isRecord(result) && result.status === 'working';
}

export function remoteSpec(name: string, description: string, settings: { deadline: string }): ToolSpec {
  const longRunning = { deadline: settings.deadline };
  return ToolSpec.parse({ ...settings, name, description, input: toJsonSchema(RemoteCall), longRunning });
}
