import { z } from 'zod';
import { durationMs } from '../../domain/base/duration.ts';
import { Name, Slug } from '../../domain/base/text.ts';
import { ChannelSettings } from '../../domain/chat/settings.ts';
import { FileSettings } from '../../domain/files/file.ts';
import { Limits } from '../../domain/identity/api-limits.ts';
import { AuthSettings } from '../../domain/identity/auth.ts';
import { DocumentSettings } from '../../domain/knowledge/document.ts';
import { Caps } from '../../domain/limits/cap.ts';
import { Concurrency } from '../../domain/limits/limit.ts';
import { EventSettings } from '../../domain/mission/business-key.ts';
import { AgentSettings } from '../../domain/mission/manifest.ts';
import { ModelSettings } from '../../domain/models/model.ts';
import { Schedules } from '../../domain/schedules/settings.ts';
import { TracingSettings } from '../../domain/telemetry/masking.ts';
import { Policy } from '../../domain/tools/policy.ts';
import { Triggers } from '../../domain/triggers/settings.ts';
import { ProtocolSettings } from '../../domain/view/settings.ts';
import { Calendar } from '../../domain/waits/calendar.ts';
import { Hosts } from './hosts.ts';
import { Mail, Webhooks } from './notifications.ts';
import { HttpTools, McpServers, OpenApis, RemoteAgents } from './tools.ts';

const Engine = z.strictObject({
  /** Concurrent activities per worker. More uses more memory; fewer lets slow tools delay quick ones. */
  concurrency: z.number().int().min(1).default(1000),
  /** Missions that one worker keeps in memory. With 0, every step replays its mission, which exposes divergence. */
  cachedRuns: z.number().int().min(0).default(500),
  /** How long a worker may be silent before its steps move to others. Shorter repeats steps after a stall; longer slows recovery. */
  heartbeatTimeout: durationMs('5s', '1s'),
  /** History events after which a workflow continues as new. */
  historyLimit: z.number().int().min(30).default(2000),
  /** How often to check that each open mission has a running workflow. */
  sweepInterval: durationMs('30s', '100ms'),
  /** How long a mission is offered to other workers before its missing version blocks it. */
  rolloutGrace: durationMs('2m', '0s'),
  /** How long agent code may await something other than `ctx`, or compute one `ctx.step`. */
  patience: durationMs('20s', '100ms'),
  /** Consecutive entries without a call or a wait, after which the mission is blocked as an endless loop. */
  maxLocalSteps: z.number().int().min(1).default(50_000),
});

const DeclaredAgent = z.strictObject({
  ...AgentSettings.omit({ name: true }).shape,
  // YAML reads 1.10 as 1.1, so only a whole number may go unquoted.
  version: z.union([Name, z.int().transform(String)], { error: 'must be text: put it in quotes' }).default('1'),
  instructions: z.string(),
  concurrency: Concurrency.optional(),
  tools: z.array(Slug).default([]),
  agents: z
    .array(
      z.union(
        [Slug, z.strictObject({ name: Slug, detached: z.boolean().optional() })],
        'must be a name, or { name, detached }',
      ),
    )
    .default([]),
});

export const Config = z
  .strictObject({
    modules: z.array(z.string().min(1)).default([]),
    models: z.record(Slug, ModelSettings).default({}),
    agents: z.record(Slug, DeclaredAgent).default({}),
    tools: HttpTools.default({}),
    mcp: McpServers.default({}),
    openapi: OpenApis.default({}),
    a2a: RemoteAgents.default({}),
    hosts: Hosts.default({}),
    caps: Caps.default([]),
    channels: ChannelSettings.default({}),
    events: EventSettings.prefault({}),
    triggers: Triggers.default({}),
    calendars: z.record(Name, Calendar).default({}),
    schedules: Schedules.default({}),
    webhooks: Webhooks.default([]),
    mail: Mail.optional(),
    documents: DocumentSettings.prefault({}),
    files: FileSettings.prefault({}),
    policy: Policy.prefault({}),
    tracing: TracingSettings.prefault({}),
    auth: AuthSettings.prefault({}),
    limits: Limits.prefault({}),
    protocols: ProtocolSettings.prefault({}),
    engine: Engine.prefault({}),
  })
  .superRefine(({ schedules, calendars }, context) => {
    for (const [name, { workingDays }] of Object.entries(schedules)) {
      if (typeof workingDays !== 'string' || Object.hasOwn(calendars, workingDays)) continue;
      const message = `there is no calendar ${workingDays}`;
      context.addIssue({ code: 'custom', path: ['schedules', name, 'workingDays'], message });
    }
  });
export type Config = z.infer<typeof Config>;

/** The sections that only the API reads. A worker skips them, and so does not need their secrets. */
export const API_SECTIONS: (keyof Config)[] = ['auth', 'limits', 'protocols', 'triggers'];

/** The sections that only a worker reads. The API skips them, and so does not need their secrets. */
export const WORKER_SECTIONS: (keyof Config)[] = [
  'modules',
  'models',
  'agents',
  'tools',
  'mcp',
  'openapi',
  'a2a',
  'hosts',
  'schedules',
  'webhooks',
  'mail',
  'tracing',
];
