export { type ModelServer, type ModelServerOptions, startModelServer } from './model-server.ts';
export type {
  ReceivedMessage,
  ReceivedRequest,
  Script,
  ScriptedAnswer,
  ScriptedCall,
  ScriptedError,
  ScriptedReply,
} from './script.ts';
