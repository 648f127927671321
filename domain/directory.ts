import { z } from 'zod';
import { Name } from './text.ts';

/** In order of precedence: an id given without a kind means the first of these that has it. */
export const EntityKind = z.enum(['person', 'team', 'site', 'service']);
export type EntityKind = z.infer<typeof EntityKind>;

/** Ids are unique within a kind only: exports have an employee 100 and a department 100. */
export const EntityRef = z.object({ kind: EntityKind, id: z.string() }).meta({ id: 'EntityRef' });
export type EntityRef = z.infer<typeof EntityRef>;

export const Entity = z
  .object({
    id: z.string(),
    kind: EntityKind,
    name: z.string(),
    email: z.string().optional(),
    aliases: z.array(z.string()),
    roles: z.array(z.string()).describe('Only people have any.'),
    managerId: z.string().optional().describe('The person that this person or team reports to.'),
    title: z.string().optional(),
    phone: z.string().optional(),
    description: z.string().optional(),
    address: z.string().optional(),
    url: z.string().optional(),
  })
  .meta({ id: 'Entity' });
export type Entity = z.infer<typeof Entity>;

/** A person's `id` is their subject. */
export type Person = Entity & { kind: 'person' };

export const LinkType = z.enum(['reports_to', 'member_of', 'owns', 'depends_on', 'located_at']);
export type LinkType = z.infer<typeof LinkType>;

/** Reads as a sentence: `from` reports to `to`. */
export const Link = z.object({ from: EntityRef, type: LinkType, to: EntityRef }).meta({ id: 'Link' });
export type Link = z.infer<typeof Link>;

export const Graph = z
  .object({
    root: EntityRef,
    entities: z.array(Entity).describe('Nearest first, starting with the root.'),
    links: z.array(Link),
    truncated: z.boolean().describe('Whether a limit left out something within the depth.'),
  })
  .meta({ id: 'Graph' });
export type Graph = z.infer<typeof Graph>;

export const ImportResult = z
  .object({
    imported: z.number().describe('Entities in the file, changed or not.'),
    kind: EntityKind,
    dryRun: z.boolean(),
    columns: z.record(z.string(), z.string()).describe('The heading that each field was read from.'),
    ignoredColumns: z.array(z.string()).describe('Nothing in these was stored.'),
    warnings: z.array(z.string()),
  })
  .meta({ id: 'DirectoryImport' });
export type ImportResult = z.infer<typeof ImportResult>;

export const SearchText = z.string().max(1000);

export const DirectorySearch = z.object({
  query: SearchText.min(1).describe('A name, mail address, id or job title, or a sentence that holds a full name.'),
  kind: EntityKind.optional(),
  limit: z.number().int().min(1).max(50).default(10),
});
export type DirectorySearch = z.infer<typeof DirectorySearch>;

export const GraphOptions = z.object({
  kind: EntityKind.optional().describe('Ids of different kinds can be equal. Without it, a person comes first.'),
  depth: z.coerce.number<number>().int().min(0).max(10).default(1).describe('How many links away to look.'),
  type: LinkType.optional().describe('Follow only links of this type.'),
  direction: z
    .enum(['out', 'in', 'both'])
    .default('both')
    .describe('With reports_to, "out" finds managers and "in" finds reports.'),
  limit: z.coerce.number<number>().int().min(1).max(1000).default(100).describe('The most entities to return.'),
});
export type GraphOptions = z.input<typeof GraphOptions>;

export const DirectoryGraph = z.object({ id: Name.describe('The id of a search result.'), ...GraphOptions.shape });
export type DirectoryGraph = z.infer<typeof DirectoryGraph>;

/** One string for a kind and an id, to key maps with. */
export function entityKey({ kind, id }: EntityRef): string {
  return `${kind}:${id}`;
}
