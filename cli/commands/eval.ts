import { createReadStream, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Command, Option } from 'commander';
import { type CaseResult, ConnectionError, paginate, type Report } from '../../client/index.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { readDevState } from '../../runtime/dev-state.ts';
import type { Destinations, Limits, Plan, Settings } from '../../runtime/evaluation/plan.ts';
import { amount, count, json, repeated } from '../arguments.ts';
import { connect } from '../connect.ts';
import { describeReport } from '../evaluation/describe.ts';
import { writable } from '../evaluation/destination.ts';
import { fetchCases, namesSource, type SourceFlags, withSources } from '../evaluation/sources.ts';
import { command, type ListOptions, note, type OutputOptions, print, printPage } from '../output.ts';

interface Delivery extends OutputOptions, Limits, Destinations {}

interface Flags extends Delivery, SourceFlags, Omit<Settings, 'scorers'> {
  candidate: string;
  baseline?: string;
  judge?: string;
  scorer?: string[];
}

/** 1 says that the candidate is worse, so CI can tell that from an evaluation without a verdict. */
const NO_VERDICT = 2;

export function evalCommands(program: Command): void {
  const parent = program.command('eval').description('try a change on recorded missions, with no effect on the world');
  const delivering = (each: Command) =>
    each
      .option('--max-cost <usd>', 'the most to spend; default: 5', amount)
      .option('--max-calls <count>', 'the most model calls; default: 1000 if a model has no price', count)
      .option('--out <file>', 'also write the report there, as JSON')
      .option('--junit <file>', 'also write it there, as JUnit XML')
      .option('--no-store', 'do not send it to Godwit, for the portal');

  const run = command(parent, 'run', 'run cases with a candidate, and compare it with a baseline', { isDefault: true })
    .argument('[files...]', 'cases, as JSON Lines')
    .option('--candidate <what>', 'folder, version:VERSION, model:NAME or model:OLD=NEW', 'folder')
    .option('--baseline <what>', 'the same, record or report:FILE; default: record for the folder, else folder')
    .option('--repeat <count>', 'runs of each case', count, 1)
    .option('--concurrency <count>', 'runs, and model calls, at once', count, 4)
    .option('--live-reads', 'run the read tools and ctx.step functions that a record lacks')
    .option('--expect <json>', 'expectations for every case', json)
    .option('--same-result', 'each result must equal the recorded one')
    .option('--judge <criterion>', 'have a model check each run for this')
    .option('--judge-model <name>', 'the configured model that judges', 'default')
    .option('--scorer <module>', 'score with each function that it exports; may be repeated', repeated)
    .addOption(
      new Option('--fail-on <verdict>', 'when to exit with 1')
        .choices(['worse', 'failing', 'significant'])
        .default('worse'),
    );
  withSources(delivering(run)).action(begin);

  delivering(command(parent, 'resume [id]', 'go on with an unfinished evaluation, by default the latest')).action(
    async (id: string | undefined, flags: Delivery) => {
      process.exitCode = NO_VERDICT;
      const plan = (await import('../../runtime/evaluation/plan.ts')).loadPlan(process.env, id);
      const { maxCost = plan.maxCost, maxCalls = plan.maxCalls, out = plan.out, junit = plan.junit } = flags;
      const destinations = destinationsOf({ out, junit, store: flags.store && plan.store });
      await carryOut({ ...plan, ...destinations, maxCost, maxCalls }, flags);
    },
  );

  command(parent, 'list', 'list stored evaluations, newest first')
    .option('--limit <count>', 'at most this many')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async ({ json, ...query }: ListOptions) => {
      const page = await (await connect()).evaluations.list(query);
      const items = page.items.map(({ candidate, verdicts, ...rest }) => ({
        ...rest,
        ...verdicts,
        candidate: candidate.label,
      }));
      if (json) print({ json }, page, () => '');
      else printPage({}, { ...page, items }, ['id', 'candidate', 'cases', 'worse', 'better', 'by', 'createdAt']);
    });

  command(parent, 'get <id>', 'show a stored report').action(async (id: string, options: OutputOptions) => {
    const { evaluations } = await connect();
    const summary = await evaluations.get(id);
    const results: CaseResult[] = [];
    for await (const result of paginate((cursor) => evaluations.results(id, { cursor }))) results.push(result);
    print(options, { ...summary, results }, () => describeReport(summary, results));
    if (summary.stored < summary.cases)
      note(`Cases that are not shown, since their missions are erased: ${summary.cases - summary.stored}.`);
  });

  command(parent, 'remove <id>', 'remove a stored report').action(async (id: string, options: OutputOptions) => {
    await (await connect()).evaluations.remove(id);
    print(options, { id }, () => `Removed the evaluation ${id}.`);
  });
}

async function begin(files: string[], flags: Flags, self: Command): Promise<void> {
  if (files.length === 0 && !namesSource(flags))
    self.error('error: name the cases: a file, --set NAME, --id MISSION, or a filter such as --agent NAME');
  const word = files.find((file) => /^[a-z]+$/.test(file) && !existsSync(file));
  if (word) {
    const commands = self.parent?.commands.map((each) => each.name()).join(', ');
    self.error(`error: '${word}' is neither a file of cases nor a command. There are: ${commands}`);
  }
  process.exitCode = NO_VERDICT;
  const destinations = destinationsOf(flags, [...files, ...(flags.scorer ?? [])]);
  const { readCaseFile } = await import('../../runtime/evaluation/case-file.ts');
  const { prepare } = await import('../../runtime/evaluation/prepare.ts');
  const { unfinished } = await import('../../runtime/evaluation/plan.ts');
  const read = files.map(readCaseFile);
  const fetched = namesSource(flags) ? await fetchCases(await connect(), flags, false) : [];
  async function open(file: FileRef) {
    const path = read.map(({ paths }) => paths.get(file.$file) ?? '').find(existsSync);
    return path
      ? createReadStream(path)
      : ((await (await connect()).files.get(file)).body as AsyncIterable<Uint8Array>);
  }

  const [left] = unfinished(process.env);
  if (left) note(`The evaluation ${left} is unfinished. "godwit eval resume" goes on with it; this begins another.`);
  const {
    candidate,
    baseline,
    repeat,
    concurrency,
    liveReads,
    sameResult,
    judgeModel,
    failOn,
    maxCost,
    maxCalls,
    judge,
  } = flags;
  const plan = await prepare(process.env, {
    ...{ open, candidate, baseline, repeat, concurrency, liveReads, sameResult, judgeModel, failOn, maxCost, maxCalls },
    ...destinations,
    cases: [...read.flatMap(({ cases }) => cases), ...fetched],
    expect: judge ? { ...flags.expect, judge } : flags.expect,
    scorers: flags.scorer ?? [],
  });
  await carryOut(plan, flags);
}

/** Checked before anything is paid for. */
function destinationsOf({ out, junit, store }: Destinations, inputs: string[] = []): Destinations {
  return {
    store,
    out: out && writable(out, '--out', inputs),
    junit: junit && writable(junit, '--junit', out ? [...inputs, out] : inputs),
  };
}

async function carryOut(plan: Plan, flags: OutputOptions): Promise<void> {
  const { evaluate, Unfinished } = await import('../../runtime/evaluation/run.ts');
  (await import('../../runtime/proxy.ts')).useProxy(process.env);
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      note('Finishing the calls in flight. Do that again to stop at once.');
      stop.abort(new Error('It was interrupted.'));
    });
  }
  let ok = false;
  await evaluate(process.env, plan, {
    stopped: stop.signal,
    say: note,
    deliver(report) {
      ({ ok } = report);
      return deliver(report, plan, flags);
    },
  }).catch((error) => {
    if (!(error instanceof Unfinished)) throw error;
    throw new Error(`${error.message}\nTo go on without paying again: godwit eval resume ${plan.id}`);
  });
  // Users' modules may hold timers or sockets open.
  process.stdout.write('', () => process.exit(ok ? 0 : 1));
}

async function deliver(report: Report, { failOn, out, junit, store }: Plan, flags: OutputOptions): Promise<number[]> {
  const { describeSpent } = await import('../../runtime/evaluation/limit.ts');
  print(flags, report, () => describeReport(report, report.results));
  note(`It made ${describeSpent(report.spent)}.`);
  if (out) save(out, `${JSON.stringify(report, null, 2)}\n`);
  if (junit) save(junit, (await import('../evaluation/junit.ts')).toJunit(report, failOn));

  const { GODWIT_URL: named } = process.env;
  const url = named || readDevState(process.env).url;
  if (!store || !url) return [];
  try {
    const { erased } = await (await connect()).evaluations.store(report);
    note(`Side by side: ${url.replace(/\/+$/, '')}/portal/evaluations/${report.id}`);
    for (const place of erased)
      note(`The mission of "${report.results[place]?.name}" has been erased. Remove that case.`);
    return erased;
  } catch (error) {
    // A `dev` that has been stopped leaves its address behind.
    if (named || !(error instanceof ConnectionError))
      throw new Error(`The report could not be stored, which --no-store skips: ${(error as Error).message}`);
    note('The report is not in the portal, since "godwit dev" is not running.');
    return [];
  }
}

function save(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
