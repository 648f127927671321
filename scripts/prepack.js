import { keepEmptyDatabase } from '../dist/runtime/testing/pglite.js';

await keepEmptyDatabase();
