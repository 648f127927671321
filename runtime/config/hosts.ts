import { z } from 'zod';
import { durationMs } from '../../domain/base/duration.ts';
import { Slug } from '../../domain/base/text.ts';
import { BaseUrl, Text } from './tools.ts';

/** An empty value counts as unset, so that `${HOST_URL:-}` lets one file serve both development and production. */
const unlessEmpty = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (value === '' ? undefined : value), schema.optional());

const HostSettings = z
  .strictObject({
    command: z.string().min(1).optional(),
    args: z.array(Text).default([]),
    env: z.record(z.string(), Text).default({}),
    /** Relative to the configuration file. */
    cwd: z.string().default('.'),
    /** A shared host. If this is set, `command` is not run. */
    url: unlessEmpty(BaseUrl),
    secret: unlessEmpty(Text.pipe(z.string().regex(/^[!-~]+$/, 'must be ASCII with no spaces'))),
    /** How long it may take to load. Less fails a framework with slow imports; more delays the news that one hangs. */
    startTimeout: durationMs('2m', '1s'),
    /** How long it may be silent. Less ends a host whose native code holds the interpreter; more slows recovery. */
    timeout: durationMs('30s', '1s'),
  })
  .superRefine(({ command, url, secret }, context) => {
    if (!command && !url) context.addIssue('needs a command or a url');
    if (url && !secret) context.addIssue({ code: 'custom', path: ['secret'], message: 'is needed with a url' });
  });
export type HostSettings = z.infer<typeof HostSettings>;

export const Hosts = z.record(Slug, HostSettings);
