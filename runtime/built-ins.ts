import { directoryGraph, directorySearch } from '../agents/built-in-tools/directory.ts';
import { docsRank, docsRead, docsSearch } from '../agents/built-in-tools/documents.ts';
import { inquiryVersions, specialists } from '../agents/inquiry/index.ts';
import { scheduleAlert } from '../agents/schedule-alert.ts';
import type { Tool } from '../agents/tool.ts';
import { ToolError } from '../domain/base/failure.ts';
import { PROBLEM_STATUS, Problem } from '../domain/base/problem.ts';
import type { ToolCode } from '../domain/tools/tool.ts';
import { Documents } from '../services/docsvc/index.ts';
import { documentTools } from '../services/docsvc/tools.ts';
import { Directory } from '../services/intsvc/index.ts';
import { directoryTools } from '../services/intsvc/tools.ts';
import type { EngineParts } from './engine.ts';
import type { BuiltIns } from './registry.ts';
import type { BoundTool } from './toolbox.ts';

/** `throughOutages` wraps each query, since an outage of Godwit's own database must not use up a tool's attempts. */
export function builtIns(
  { db, knowledge = db, log, meaning }: EngineParts,
  throughOutages: (query: () => Promise<unknown>) => Promise<unknown>,
): BuiltIns {
  const { embedder, reranker } = meaning ?? {};
  const documents = documentTools(new Documents(knowledge, undefined, embedder && { embedder, log }), reranker);
  const directory = directoryTools(new Directory(knowledge));
  const bind = ({ spec, input }: Tool, run: ToolCode['run']): BoundTool => ({
    spec,
    code: { input, run: (...call) => throughOutages(async () => run(...call)).catch(asDefinite) },
  });
  return {
    agents: [...inquiryVersions({ reranks: reranker !== undefined }), ...specialists, scheduleAlert],
    tools: [
      bind(docsSearch, documents.docs_search),
      bind(docsRank, documents.docs_rank),
      bind(docsRead, documents.docs_read),
      bind(directorySearch, directory.directory_search),
      bind(directoryGraph, directory.directory_graph),
    ],
  };
}

/** A service's refusal, such as `not_found`, goes to the agent. Any other error is retried as an outage. */
function asDefinite(error: unknown): never {
  const isRefusal = error instanceof Problem && PROBLEM_STATUS[error.code] < 500;
  throw isRefusal ? new ToolError(error.message, { code: error.code }) : error;
}
