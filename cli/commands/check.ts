import type { Command } from 'commander';
import type { BrokenMission, CheckReport } from '../../runtime/check.ts';
import { command, type OutputOptions, print } from '../output.ts';

export function checkCommand(program: Command): void {
  command(program, 'check', 'replay the open missions against this code, and name those that it would break').action(
    async (options: OutputOptions) => {
      const { loadConfig } = await import('../../runtime/config/load.ts');
      const { loadModules } = await import('../../runtime/modules.ts');
      const { checkDeployment } = await import('../../runtime/check.ts');
      const { env } = process;
      const { API_SECTIONS } = await import('../../runtime/config/schema.ts');
      const config = loadConfig(env, API_SECTIONS);
      const report = await checkDeployment(env, config, await loadModules(env, config));
      print(options, report, () => describeReport(report));
      // Users' modules may hold timers or sockets open.
      process.stdout.write('', () => process.exit(report.ok ? 0 : 1));
    },
  );
}

function describeReport({ checked, broken }: CheckReport): string {
  const newly = broken.filter(({ breakages }) => breakages.some(({ already }) => !already)).length;
  const rest = broken.length > newly ? `, and ${broken.length - newly} blocked already` : '';
  return [...broken.map(describeBroken), `Open missions: ${checked} checked, ${newly} would break${rest}.`].join(
    '\n\n',
  );
}

function describeBroken({ missionId, agent, version, status, breakages }: BrokenMission): string {
  const lines = breakages.map(({ cause, reason, already }) => `  ${cause}${already ? ' (already)' : ''}: ${reason}`);
  return [`${missionId}  ${agent}, version ${version}, ${status}`, ...lines].join('\n');
}
