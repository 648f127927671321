import type { ServerResponse } from 'node:http';
import type { ToolCall } from '../../domain/models/model.ts';
import { type Answer, inPieces, type Prompt, type Writer } from './format.ts';
import { fileTokens } from './model-files.ts';
import type { ReceivedRequest, ScriptedAnswer, ScriptedCall } from './script.ts';

const CHARACTERS_A_TOKEN = 4;

export function promptTokens({ instructions = '', messages, tools }: Prompt): number {
  const said = messages.flatMap(({ text, calls = [] }) => [text, ...calls.map(callText)]);
  const ofFiles = messages.flatMap(({ files = [] }) => files).reduce((sum, file) => sum + fileTokens(file), 0);
  return ofFiles + tokensIn([instructions, ...said, ...tools.map((tool) => JSON.stringify(tool))]);
}

/** Sends a scripted answer. Calls `charge` before each write, so the tally never lags behind what the client saw. */
export async function sendAnswer(
  scripted: ScriptedAnswer,
  to: { request: ReceivedRequest; response: ServerResponse; writer: Writer },
  charge: (usage: { input: number; output: number }) => void,
): Promise<void> {
  const { request, response, writer } = to;
  const calls = (scripted.calls ?? []).map((call, position) => toCall(call, `call_${request.index}_${position}`));
  const finish = scripted.finish ?? (calls.length > 0 ? 'calls' : 'stop');
  const answer: Answer = { thinking: scripted.thinking, text: '', calls: [], finish, usage: undefined };
  const input = scripted.usage?.input ?? promptTokens(request);

  function meter() {
    const produced = tokensIn([answer.thinking ?? '', answer.text, ...answer.calls.map(callText)]);
    const usage = { input, output: Math.min(scripted.usage?.output ?? produced, request.maxOutputTokens ?? Infinity) };
    charge(usage);
    if (scripted.usage !== null) answer.usage = usage;
  }

  meter();
  if (request.stream) response.writeHead(200, { 'content-type': 'text/event-stream' }).write(writer.start(answer));
  const { text = '' } = scripted;
  for await (const piece of typeof text === 'string' ? inPieces(text) : text) {
    if (response.destroyed) return;
    answer.text += piece;
    meter();
    if (request.stream) await new Promise((flushed) => response.write(writer.text(piece), flushed));
  }
  if (scripted.cut) {
    response.socket?.end();
    return;
  }
  answer.calls = calls;
  meter();
  if (request.stream) response.end(writer.end(answer));
  else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(writer.whole(answer)));
}

function toCall(call: ScriptedCall, defaultId: string): ToolCall {
  const text = 'arguments' in call ? call.arguments : JSON.stringify(call.input === undefined ? {} : call.input);
  return { id: call.id ?? defaultId, name: call.name, arguments: text };
}

function callText(call: ToolCall): string {
  return call.name + call.arguments;
}

function tokensIn(texts: string[]): number {
  return Math.ceil(texts.reduce((sum, text) => sum + text.length, 0) / CHARACTERS_A_TOKEN);
}
