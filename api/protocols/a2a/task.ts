import { Artifact, Task, TaskState, TaskStatus } from '@a2a-js/sdk';
import { fingerprint } from '../../../domain/base/json.ts';
import { describeQuestion, describeToProgram, questionsIn, type Standing } from '../../../domain/view/standing.ts';
import type { Services } from '../../services.ts';
import { fileUrl } from '../take.ts';

/** By the names that `listTasks` has for them. */
export const STATES = {
  queued: TaskState.TASK_STATE_SUBMITTED,
  running: TaskState.TASK_STATE_WORKING,
  input: TaskState.TASK_STATE_INPUT_REQUIRED,
  approval: TaskState.TASK_STATE_AUTH_REQUIRED,
  completed: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
};

/** A task's one artifact. A stream fills it with the model's text, and the result then replaces that. */
export const RESULT = { artifactId: 'result', name: 'result' };

export function stateOf(standing: Standing): keyof typeof STATES {
  if (standing.ending) return standing.ending.status;
  if (questionsIn(standing).length > 0) return 'input';
  if (standing.waits.some(({ kind }) => kind === 'approval')) return 'approval';
  return standing.status === 'queued' ? 'queued' : 'running';
}

/** `progress` replaces the standing's own words. */
export function statusOf(standing: Standing, progress?: string): TaskStatus {
  const { missionId: taskId, threadId: contextId, waits, updatedAt } = standing;
  const [question] = questionsIn(standing);
  const state = stateOf(standing);
  const text = progress ?? (question ? describeQuestion(question) : describeToProgram(standing));
  const parts = [{ text }, ...(waits.length > 0 && !progress ? [{ data: { waits } }] : [])];
  const message = { messageId: fingerprint([taskId, parts]), taskId, contextId, role: 'ROLE_AGENT', parts };
  const timestamp = progress ? undefined : updatedAt;
  return TaskStatus.fromJSON({ state: STATES[state], timestamp, message: state === 'completed' ? undefined : message });
}

export function artifactOf(services: Services, standing: Standing): Artifact | undefined {
  if (standing.ending?.status !== 'completed') return undefined;
  const { result, files } = standing.ending;
  const parts = [
    { text: describeToProgram(standing) },
    ...(typeof result === 'object' && result !== null ? [{ data: result, mediaType: 'application/json' }] : []),
    ...files.map((file) => ({ url: fileUrl(services, file), filename: file.name, mediaType: file.type })),
  ];
  return Artifact.fromJSON({ ...RESULT, parts });
}

/** Its history is the request alone. The whole conversation is the thread's. */
export function taskOf(services: Services, standing: Standing, historyLength?: number): Task {
  const { missionId: id, threadId: contextId, request, url } = standing;
  const asked = { messageId: id, taskId: id, contextId, role: 'ROLE_USER', parts: [{ text: request }] };
  const artifact = artifactOf(services, standing);
  return {
    ...Task.fromJSON({ id, contextId, history: historyLength === 0 ? [] : [asked], metadata: { url } }),
    status: statusOf(standing),
    artifacts: artifact ? [artifact] : [],
  };
}
