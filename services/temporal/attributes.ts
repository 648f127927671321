import { type Connection, isGrpcServiceError } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../domain/workflow.ts';

const TYPES = { KEYWORD: 2, KEYWORD_LIST: 7 };
const INVALID_ARGUMENT = 3;
const ALREADY_EXISTS = 6;

/** A query, rather than the operator service, which Temporal Cloud does not offer. */
export async function hasAttributes(connection: Connection, namespace: string): Promise<boolean> {
  const query = ["WorkflowId = 'none'", ...Object.keys(SEARCH_ATTRIBUTES).map((name) => `${name} = 'none'`)].join(
    ' AND ',
  );
  try {
    await connection.workflowService.countWorkflowExecutions({ namespace, query });
    return true;
  } catch (error) {
    if (isGrpcServiceError(error) && error.code === INVALID_ARGUMENT) return false;
    throw error;
  }
}

/** Returns the names that it added. */
export async function addAttributes(connection: Connection, namespace: string): Promise<string[]> {
  if (await hasAttributes(connection, namespace)) return [];
  const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
  const missing = Object.entries(SEARCH_ATTRIBUTES).filter(([name]) => !customAttributes?.[name]);
  if (missing.length === 0) return [];
  const searchAttributes = Object.fromEntries(missing.map(([name, type]) => [name, TYPES[type]]));
  await connection.operatorService.addSearchAttributes({ namespace, searchAttributes }).catch((error) => {
    if (!isGrpcServiceError(error) || error.code !== ALREADY_EXISTS) throw error;
  });
  return Object.keys(searchAttributes);
}
