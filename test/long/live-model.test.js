import { test } from 'vitest';
import { modelFromEnvironment } from '../../services/models/from-environment.ts';
import { checkModel } from '../models/live-check.js';

const settings = modelFromEnvironment(process.env);

test.skipIf(!settings).for([true, false])(
  'a live model answers, calls a tool and reports usage, stream %s (needs GODWIT_MODEL and a key)',
  (stream) => checkModel({ ...settings, stream }),
);
