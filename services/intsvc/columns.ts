import type { EntityKind, LinkType } from '../../domain/directory.ts';
import { words } from './words.ts';

/** A column that names other entities. Its ids, where a file has them too, are in the field `${name}Id`. */
export interface Relation {
  type: LinkType;
  targets: EntityKind[];
  /** Absent where a cell names one entity. */
  separator?: RegExp;
}

/** Names hold commas ("King, Steven"; "Austin, TX"), so most lists do not split on them. */
const LIST = /[;|\n]/;
export const COMMA_LIST = /[,;|\n]/;

export const RELATIONS = {
  manager: { type: 'reports_to', targets: ['person'] },
  team: { type: 'member_of', targets: ['team'], separator: LIST },
  site: { type: 'located_at', targets: ['site'], separator: LIST },
  owner: { type: 'owns', targets: ['person', 'team'], separator: LIST },
  ownerTeam: { type: 'owns', targets: ['team'], separator: LIST },
  dependsOn: { type: 'depends_on', targets: ['service'], separator: COMMA_LIST },
} satisfies Record<string, Relation>;
export type RelationName = keyof typeof RELATIONS;

export const PLAIN_FIELDS = ['email', 'aliases', 'roles', 'title', 'phone', 'description', 'url'] as const;
export const ADDRESS_FIELDS = ['street', 'city', 'region', 'postalCode', 'country'] as const;
export type ValueField = (typeof PLAIN_FIELDS)[number] | (typeof ADDRESS_FIELDS)[number];
export type Field = 'id' | 'name' | 'firstName' | 'lastName' | ValueField | RelationName | `${RelationName}Id`;

/** Every heading made of one choice from each part. A part lists its choices between bars, and one may be empty. */
function spell(...parts: string[]): string[] {
  return parts.reduce((heads, part) => part.split('|').flatMap((end) => heads.map((head) => head + end)), ['']);
}

const ID = 'id|number|no|nr|num|code';
const EMAIL = 'email|emailaddress|mail';
const PERSON = 'employee|emp|person|personnel|staff|worker|associate|user';
const MANAGER = 'manager|linemanager|reportsto|supervisor|reportingmanager|directmanager|mgr';
const TEAM = 'team|department|dept|orgunit';
const SITE = 'site|location|office|worklocation|officelocation';
const SERVICE = 'service|application|app|system|component';

const identity = (nouns: string) => ({
  id: ['id', ...spell(nouns, ID), 'code', 'key', 'slug'],
  name: ['name', ...spell(nouns, 'name|'), 'displayname'],
  aliases: ['aliases', 'alias'],
  email: spell('|contact', EMAIL),
  description: ['description', 'purpose', 'summary'],
  url: ['url', 'link', 'website', 'homepage'],
});
const manager = (nouns: string) => ({
  managerId: [...spell(nouns, '|s|employee', ID), ...spell(nouns, '|s', EMAIL)],
  manager: spell(nouns, '|name|sname|fullname'),
});
const site = { siteId: spell(SITE, ID), site: spell(SITE, '|name|s') };

/** The headings of each field, the preferred first, without case, accents, spaces or punctuation. */
const HEADINGS: Record<EntityKind, Partial<Record<Field, string[]>>> = {
  person: {
    id: ['id', ...spell(PERSON, ID), 'emplid', 'personalnummer', 'matricule'],
    name: [
      'name',
      'fullname',
      'displayname',
      ...spell('employee|person|staff|worker|legal', 'name|fullname'),
      'employee',
      'worker',
      'nom',
    ],
    firstName: [
      ...spell('|legal|employee|preferred', 'firstname'),
      'givenname',
      'forename',
      'first',
      'vorname',
      'prenom',
    ],
    lastName: [...spell('|legal|employee|preferred', 'lastname'), 'surname', 'familyname', 'last', 'nachname'],
    email: [...spell('work|business|company||primary|primarywork|employee', EMAIL), 'emailwork', 'emailprimarywork'],
    aliases: ['aliases', 'alias', 'username', 'login'],
    // These become a caller's rights, so no other heading will do: in an export, "role" is a job title.
    roles: ['roles'],
    title: ['jobtitle', 'businesstitle', 'positiontitle', 'position', 'designation', 'title', 'job', 'jobrole', 'role'],
    phone: spell('work|business|office|', 'phone|phonenumber|telephone'),
    ...manager(MANAGER),
    teamId: spell(TEAM, ID),
    team: [...spell(TEAM, '|name|s'), 'memberof', 'abteilung'],
    ...site,
  },
  team: {
    ...identity(TEAM),
    ...manager(`${MANAGER}|lead|teamlead|head|departmenthead`),
    teamId: spell('parent', `|${TEAM}`, ID),
    team: spell('parent', `|${TEAM}`, '|name'),
    ...site,
  },
  site: {
    ...identity(SITE),
    phone: ['phone', 'phonenumber', 'telephone'],
    street: ['address', 'streetaddress', 'street', 'addressline1', 'address1'],
    city: ['city', 'town'],
    region: ['stateprovince', 'state', 'province', 'region'],
    postalCode: ['postalcode', 'postcode', 'zip', 'zipcode'],
    country: spell('country', '|name|code|id'),
  },
  service: {
    ...identity(SERVICE),
    ownerId: spell('owner', `${ID}|${EMAIL}`),
    owner: ['owner', 'owners', 'ownername', 'ownedby', 'serviceowner'],
    ownerTeamId: spell('owner|owning|', TEAM, ID),
    ownerTeam: spell('owner|owning|', TEAM, '|name'),
    dependsOn: ['dependson', 'dependencies', 'dependency'],
    ...site,
  },
};

export type Columns = Map<Field, number>;

export function headingKey(heading: string): string {
  return words(heading.replace('#', ' number')).join('');
}

/** Which column holds each field. A column that no field claims is never stored. */
export function mapColumns(kind: EntityKind, headings: string[]): Columns {
  const keys = headings.map(headingKey);
  const columns: Columns = new Map();
  for (const [field, spellings] of Object.entries(HEADINGS[kind])) {
    const spelling = spellings.find((candidate) => keys.includes(candidate));
    if (spelling) columns.set(field as Field, keys.indexOf(spelling));
  }
  return columns;
}

/** What a file of this kind cannot do without, if the columns lack it. */
export function missingColumn(kind: EntityKind, columns: Columns): string | undefined {
  const has = (...fields: Field[]) => fields.some((field) => columns.has(field));
  if (kind !== 'person') return has('name', 'city') ? undefined : '"name"';
  if (!has('name') && !(has('firstName') && has('lastName'))) return '"name" (or "first name" and "last name")';
  return has('id', 'email') ? undefined : '"id" (or "email")';
}
