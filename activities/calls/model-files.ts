import { hash } from 'node:crypto';
import type { FileRef } from '../../domain/files/file.ts';
import type { FileInspector, Measure, Unreadable } from '../../domain/models/media.ts';
import { presentFiles, type Showing } from '../../domain/models/present-files.ts';
import type { Draft } from '../../domain/models/prompt.ts';
import type { ModelSpec } from '../../domain/models/turn.ts';
import type { Source } from '../../services/files/file-reader.ts';
import { findFiles } from '../../services/store/attachments/access.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { withDbRetry } from '../engine.ts';
import { filesOf } from './mission-files.ts';

/** Page counts and image sizes, for as long as the mission is cached. No content is kept. */
const measures = new WeakMap<LiveMission, Map<string, Measure>>();

/** A turn's messages with their files put in. Undefined if they hold none. */
export async function withFiles(
  mission: LiveMission,
  spec: ModelSpec,
  { request }: Draft,
): Promise<Showing | undefined> {
  const ids = request.messages.flatMap(({ files = [] }) => files.map(({ file }) => file.$file));
  if (ids.length === 0) return undefined;
  const { engine, pins } = mission;
  const usable = await withDbRetry(engine, (db) => findFiles(db, { missionIds: [pins.id] }, ids));
  const { read } = filesOf(engine, pins);
  const sourceOf = (file: FileRef): Source => ({ name: file.name, type: file.type, load: () => read(file) });
  const inspector: FileInspector = {
    measure: (file) => measureOnce(mission, file.$file, sourceOf(file)),
    excerpt: (file, offset, limit) => engine.fileReader.excerpt(sourceOf(file), offset, limit),
  };
  return presentFiles(request.messages, { spec, usable, inspector, canPage: request.tools.length > 0 });
}

/** Measures a file that a framework put in its request. */
export function measureBase64(mission: LiveMission, type: string, data: string): Promise<Measure | Unreadable> {
  return measureOnce(mission, hash('sha256', data), { name: '', type, load: async () => Buffer.from(data, 'base64') });
}

async function measureOnce(mission: LiveMission, key: string, source: Source): Promise<Measure | Unreadable> {
  const known = measures.get(mission) ?? new Map<string, Measure>();
  measures.set(mission, known);
  const measure = known.get(key) ?? (await mission.engine.fileReader.measure(source));
  if (!('unreadable' in measure)) known.set(key, measure);
  return measure;
}
