import type { Engine } from '../../activities/engine.ts';
import { type Agent, isAgent } from '../../agents/agent.ts';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { Submission } from '../../domain/mission/mission.ts';
import { createLog } from '../../services/log.ts';
import { submitMission } from '../../services/missions/submit.ts';
import { transaction } from '../../services/store/db/database.ts';
import { addManifests, setCatalogue } from '../../services/store/deployment/manifests.ts';
import { createEngine } from '../engine.ts';
import { Teardown } from '../teardown.ts';
import { Clock } from './clock.ts';
import { namedIn, readConfig, readDefinitions, scriptedModels } from './config.ts';
import { openDatabase } from './database.ts';
import { Driver } from './driver.ts';
import { withTestFiles } from './files.ts';
import { type MadeCall, openMission, type TestMission } from './mission.ts';
import { startModelServer } from './model-server.ts';
import { People, REQUESTER } from './people.ts';
import type { RunOptions } from './run-agent.ts';
import { outsideStandIns, replaceTools } from './tools.ts';

/** Nothing listens at the callback's address: a test uses `callBack`. */
const ENV = { GODWIT_PUBLIC_URL: 'http://godwit.invalid' };

/** Wires an engine as a worker does, to a test's database, model and tools, and submits one mission. */
export async function startMission(
  agent: Agent | string,
  input: unknown,
  options: RunOptions,
  onEngine?: (engine: Engine) => void,
): Promise<TestMission> {
  const { model: script, tools = {}, people: directory = {}, as = REQUESTER, now } = options;
  const [name, version] = isAgent(agent) ? [agent.name, agent.version] : [agent];
  const { budget, constraints, labels, key } = options;
  const submission = Submission.safeParse({ agent: name, version, input, budget, constraints, labels, key });
  if (submission.error) throw Problem.invalid(fieldErrors(submission.error));
  const startMs = now === undefined ? undefined : new Date(now).getTime();
  if (Number.isNaN(startMs)) throw new TypeError(`now: "${now}" is not a time such as 2030-01-31T09:00:00Z.`);

  const config = readConfig(options.config);
  const definitions = await readDefinitions(config, [...[agent].filter(isAgent), ...(options.definitions ?? [])]);
  const named = namedIn(config, definitions);
  const hasModels = script !== undefined || named.models.length + Object.keys(config.models).length > 0;
  const model = hasModels ? await startModelServer(script ?? [], { unref: true }) : undefined;
  if (model) config.models = scriptedModels(config, named.models, model);

  const clock = new Clock();
  const db = await openDatabase(clock);
  const teardown = new Teardown();
  const { engine, registry } = await createEngine(config, definitions, {
    ...{ env: ENV, db, teardown, log: createLog('error') },
    outside: outsideStandIns(config, [...named.tools, ...Object.keys(tools)]),
    draining: new AbortController().signal,
    committed() {},
  });
  onEngine?.(engine);
  // Stop the abort watcher: its polling would keep the process alive, and no call is in flight when a test cancels.
  await engine.abortWatcher.stop();
  const calls: MadeCall[] = [];
  engine.deployment = replaceTools(registry, tools, calls);
  const people = new People(db);
  await people.add(directory, as);

  const driver = new Driver(engine, clock, people.tenant, model?.url);
  return driver.serialized(async () => {
    if (startMs !== undefined) clock.set(startMs);
    const requester = await people.signIn(as);
    // One transaction, since each test replaces the shared catalogue with its own agents.
    const submit = () =>
      transaction(db, async (tx) => {
        await addManifests(tx, registry.published);
        await setCatalogue(tx, registry.published);
        return submitMission(tx, requester, submission.data);
      });
    const { id } = await withTestFiles(engine, requester, input, submit);
    return openMission({ driver, people, requester }, id, { calls, modelRequests: model?.requests ?? [] });
  });
}
