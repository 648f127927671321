import { parseAllDocuments, type SchemaOptions } from 'yaml';

/** The documents of a YAML text that are not empty. Throws on the first flaw, even one that the parser could pass. */
export function parseYaml(text: string, options: SchemaOptions = {}): unknown[] {
  // The parser takes a lone carriage return for text, so one comment would swallow the whole file.
  const documents = parseAllDocuments(text.replace(/\r\n?/g, '\n'), { merge: true, ...options });
  const [flaw] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (flaw) throw flaw;
  return documents.map((document) => document.toJS()).filter((value) => value !== null);
}
