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
export function temporalLink(settings: TemporalSettings, missionId: string): string {
  return `${namespacePage(settings)}/workflows/${missionId}`;
}

/** It has the task queue, so that two installations can share a namespace. */
export function scheduleId({ taskQueue }: TemporalSettings, name: string): string {
  return `${taskQueue}.${name}`;
}

export function scheduleLink(settings: TemporalSettings, name: string): string {
  return `${namespacePage(settings)}/schedules/${encodeURIComponent(scheduleId(settings, name))}`;
}

function namespacePage({ uiUrl, namespace }: TemporalSettings): string {
  return `${uiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}`;
}
