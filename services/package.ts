import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

interface Package {
  version: string;
  description: string;
  engines: object;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

export const PACKAGE: Package = require('godwit/package.json');

/** A path in Godwit's own package, the same whether this runs from the source or from `dist/`. */
export function inPackage(path = ''): string {
  return join(dirname(require.resolve('godwit/package.json')), path);
}
