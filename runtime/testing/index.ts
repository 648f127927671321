export type { MadeCall, TestMission } from './mission.ts';
export { type ModelServer, type ModelServerOptions, startModelServer } from './model-server.ts';
export type { TestPerson } from './people.ts';
export { type RunOptions, runAgent } from './run-agent.ts';
export type {
  ReceivedFile,
  ReceivedMessage,
  ReceivedRequest,
  Script,
  ScriptedAnswer,
  ScriptedCall,
  ScriptedError,
  ScriptedReply,
} from './script.ts';
export { testFile } from './test-file.ts';
