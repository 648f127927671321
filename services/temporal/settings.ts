import type { TLSConfig } from '@temporalio/client';
import type { WorkflowSettings } from '../../domain/workflow.ts';

export interface TemporalSettings {
  connection: { address: string; apiKey?: string; tls?: TLSConfig | boolean };
  namespace: string;
  taskQueue: string;
  uiUrl: string;
  workflow: WorkflowSettings;
}

/** A mission's id is its workflow's id, and the page without a run id opens the latest run. */
export function temporalLink({ uiUrl, namespace }: TemporalSettings, missionId: string): string {
  return `${uiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/${missionId}`;
}
