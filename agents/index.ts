export { z } from 'zod';
export { AgentError, type Failure, RetryableError, StepError, ToolError } from '../domain/base/failure.ts';
export type { Recorded } from '../domain/base/json.ts';
export type { Budget, Usage } from '../domain/budget/budget.ts';
export type { ScoredRun, Scorer } from '../domain/evaluation/scorer.ts';
export type { FileRef, MissionFiles, NewFile } from '../domain/files/file.ts';
export { type FileOptions, file } from '../domain/files/schema.ts';
export type { Caller } from '../domain/identity/identity.ts';
export type { Entry, EntryKind, EntryOf } from '../domain/ledger/entry.ts';
export type { CompensationReport } from '../domain/mission/compensation.ts';
export type { ShownFile } from '../domain/models/media.ts';
export type { CallResult } from '../domain/models/turn.ts';
export type { ThreadContext } from '../domain/threads/thread.ts';
export type { Effect, ToolContext } from '../domain/tools/tool.ts';
export { type Agent, type AgentOptions, type Child, defineAgent, type Progress } from './agent.ts';
export { directoryGraph, directorySearch } from './built-in-tools/directory.ts';
export { docsRank, docsRead, docsSearch } from './built-in-tools/documents.ts';
export type { AgentInfo, Context, Handle, MissionInfo, RequestOptions } from './context.ts';
export * from './planner/index.ts';
export type {
  Approval,
  ApprovalOptions,
  AwaitOptions,
  Owners,
  ThreadMessage,
  WaitOptions,
} from './primitives/await.ts';
export type { Branch, Ledger } from './primitives/branch.ts';
export type { CallbackOptions, SpawnOptions } from './primitives/children.ts';
export type { CommitOptions } from './primitives/commit.ts';
export type { Collected, MapOptions } from './primitives/fan-out.ts';
export type { PortableTool } from './primitives/framework.ts';
export type { Freshness } from './primitives/freshness.ts';
export { defineObservation, type ObservationType } from './primitives/observation.ts';
export type { OutputOptions, RequestedCall, Turn, TurnOptions } from './primitives/turn.ts';
export { type Compensation, defineTool, type Tool, type ToolApproval, type ToolOptions } from './tool.ts';
export { Goal, type LoopResult, type LoopState, runCalls, toolLoop } from './tool-loop/tool-loop.ts';
