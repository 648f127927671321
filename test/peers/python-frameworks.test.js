import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { ROOT } from '../../scripts/sources.js';
import { EFFECTS, EXAMPLE_HOST, expectToSurviveKills, REQUEST, shopAndModel } from '../hosts/framework.js';
import { EXAMPLES, FRAMEWORKS } from '../hosts/support.js';
import { cleanEnv } from '../support/process.js';
import { exec, needs } from '../support/programs.js';

/** Each framework brings the kit's two dependencies along. */
async function pythonOf(framework) {
  const requirements = join(EXAMPLES, `requirements/${framework}.txt`);
  const { stdout } = await exec(join(ROOT, 'scripts/python-env.sh'), [framework, requirements]);
  return join(stdout.trim(), 'bin/python');
}

beforeEach((context) => needs(context, 'python3'));

describe.for(FRAMEWORKS)('%s', (framework) => {
  test('its plain version runs with no Godwit', async (context) => {
    const { shop, model, effects, answer } = await shopAndModel(context);
    const address = { OPENAI_BASE_URL: model.settings().baseUrl, OPENAI_API_KEY: 'unused' };
    const env = cleanEnv({ ...EXAMPLE_HOST.env, ...address, SHOP_URL: shop.url });
    const running = exec(await pythonOf(framework), [`${framework}_plain.py`], {
      cwd: EXAMPLES,
      env,
    });
    running.child.stdin.end(`${REQUEST}\n`);
    expect((await running).stdout).toContain(answer);
    expect(effects()).toEqual(EFFECTS);
  });

  test('hosted, it outlasts a killed host and a killed worker, and repeats no call', async (context) =>
    expectToSurviveKills(context, framework, await pythonOf(framework)));
});
