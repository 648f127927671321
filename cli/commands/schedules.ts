import type { Command } from 'commander';
import type { Schedule, Tick } from '../../client/index.ts';
import { connect } from '../connect.ts';
import { command, type ListOptions, listing, note, type OutputOptions, print, printPage, table } from '../output.ts';

export function schedulesCommands(program: Command): void {
  const schedules = program.command('schedules').description('see, pause and run the schedules of the configuration');

  listing(schedules, 'list schedules, with their next and last runs').action(async ({ json, ...page }: ListOptions) => {
    const found = await (await connect()).schedules.list(page);
    if (json) return print({ json }, found, () => '');
    const items = found.items.map((schedule) => {
      const { nextRuns, lastRuns, paused, problem } = schedule;
      const last = lastRuns[0] && `${lastRuns[0].at} ${outcomeOf(lastRuns[0])}`;
      const state = paused ? 'paused' : problem ? 'failing' : 'active';
      return { ...schedule, when: whenOf(schedule), state, next: nextRuns[0], last };
    });
    printPage({}, { ...found, items }, ['name', 'agent', 'when', 'state', 'next', 'last']);
  });

  command(schedules, 'get <name>', 'show a schedule').action(async (name: string, options: OutputOptions) => {
    show(options, await (await connect()).schedules.get(name));
  });

  command(schedules, 'ticks <name>', "list what became of a schedule's ticks, newest first")
    .option('--limit <count>', 'at most this many')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (name: string, { json, ...page }: ListOptions) => {
      const ticks = await (await connect()).schedules.ticks(name, page);
      printPage({ json }, ticks, ['at', 'outcome', 'missionId', 'status', 'by', 'reason']);
    });

  command(schedules, 'pause <name>', 'start no more missions; open ones go on')
    .option('--reason <text>', 'shown with your name')
    .action(async (name: string, options: OutputOptions & { reason?: string }) => {
      show(options, await (await connect()).schedules.pause(name, { reason: options.reason }));
    });

  command(schedules, 'resume <name>', 'go on from the next time').action(
    async (name: string, options: OutputOptions) => {
      show(options, await (await connect()).schedules.resume(name));
    },
  );

  command(schedules, 'run <name>', "start a schedule's mission now").action(
    async (name: string, options: OutputOptions) => {
      const mission = await (await connect()).schedules.run(name);
      if (mission.existing) note(`Nothing was started: ${name} allows no overlap, and this mission of it is open.`);
      print(options, mission, () => `Mission ${mission.id} is ${mission.status}.\n${mission.links.portal}`);
    },
  );
}

function show(options: OutputOptions, schedule: Schedule): void {
  const { name, agent, requester, overlap, catchUp, pause, problem, nextRuns, lastRuns, links } = schedule;
  const rows = lastRuns.map((tick) => [tick.at, outcomeOf(tick), tick.reason ?? tick.missionId ?? '', tick.by ?? '']);
  const lines = [
    `${name} starts ${agent} as ${requester}: ${whenOf(schedule)}. Overlap: ${overlap}. Catch-up: ${catchUp}.`,
    pause && `Paused by ${pause.by} at ${pause.at}${pause.reason ? `: ${pause.reason}` : '.'}`,
    problem && `Failing: ${problem}`,
    !pause && `Next: ${nextRuns.join(', ') || 'never, since it falls on no working day'}`,
    `Temporal: ${links.temporal}`,
    rows.length > 0 ? `\n${table(['TICK', 'OUTCOME', 'MISSION OR REASON', 'RUN BY'], rows)}` : 'It has not run yet.',
  ];
  print(options, schedule, () => lines.filter(Boolean).join('\n'));
}

function whenOf({ cron, every, zone, workingDays }: Schedule): string {
  return `${cron ? `${cron} (${zone})` : `every ${every}`}${workingDays ? ' on working days' : ''}`;
}

function outcomeOf({ outcome, status }: Tick): string {
  return status ? `mission ${status}` : outcome;
}
