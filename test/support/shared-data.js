import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The path of an outside data set beside the checkout, or undefined where it is absent and its tests must skip. */
export function sharedData(name) {
  const path = fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
  return existsSync(path) ? path : undefined;
}
