import type { IncomingHttpHeaders } from 'node:http';
import type { ModelApi, ModelReply, ToolCall, ToolOffer } from '../../domain/models/model.ts';

/** Replies taken in order, or a function that decides each. */
export type Script = readonly ScriptedReply[] | ((request: ReceivedRequest) => ScriptedReply | Promise<ScriptedReply>);

/** A string is short for `{ text }`. */
export type ScriptedReply = string | ScriptedAnswer | ScriptedError;

export interface ScriptedAnswer {
  /** The pieces of an iterable are sent as they come, so a test can hold a stream half-way. */
  text?: string | AsyncIterable<string>;
  calls?: ScriptedCall[];
  /** Sent as a signed thinking block, as encrypted reasoning, or as `reasoning_content`. It is refused if it comes back altered. */
  thinking?: string;
  /** `calls` if there are any, else `stop`. */
  finish?: ModelReply['finish'];
  /** Four characters a token by default; null reports none. Output never exceeds the request's limit. */
  usage?: { input: number; output: number } | null;
  /** Drops the connection after the text. */
  cut?: boolean;
}

/** `arguments` is sent as it is, so it may be invalid JSON. `id` is unique by default. */
export type ScriptedCall = { name: string; id?: string } & ({ input?: unknown } | { arguments: string });

export interface ScriptedError {
  status: number;
  message?: string;
  /** The provider's error code, such as `insufficient_quota`. */
  code?: string;
  /** Such as `retry-after`. */
  headers?: Record<string, string>;
}

/** A request, in the same shape for every wire format. */
export interface ReceivedRequest {
  api: ModelApi;
  model: string;
  instructions: string | undefined;
  messages: ReceivedMessage[];
  tools: ToolOffer[];
  toolChoice: 'none' | 'required' | undefined;
  maxOutputTokens: number | undefined;
  stream: boolean;
  headers: IncomingHttpHeaders;
  /** The JSON body as it arrived. */
  body: Record<string, unknown>;
  /** Its place in `requests`, from 0. */
  index: number;
  /** Resolves once the reply has been sent, or the caller has hung up. */
  closed: Promise<void>;
}

export interface ReceivedFile {
  /** Such as `application/pdf`. */
  type: string;
  bytes: Buffer;
  /** Only OpenAI's formats carry a name, and only for a PDF. */
  name?: string;
  /** Of a PDF. */
  pages?: number;
  /** Of a PDF: its first 100,000 characters, or none if it is a scan. */
  text?: string;
  /** Of an image. */
  width?: number;
  height?: number;
}

export interface ReceivedMessage {
  role: 'user' | 'assistant' | 'tool';
  text: string;
  /** On a user or tool message that holds images or PDFs. In Chat Completions a result's follow it in a user message. */
  files?: ReceivedFile[];
  /** On an assistant message that made calls. */
  calls?: ToolCall[];
  /** On an assistant message whose thinking came back. */
  thinking?: string;
  /** On a tool message. */
  callId?: string;
  /** On a tool message. OpenAI's formats have no such flag, so there it means that the text begins with "Error". */
  isError?: boolean;
}
