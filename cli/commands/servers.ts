import type { Command } from 'commander';
import { command, type OutputOptions, print } from '../output.ts';
import { serve } from '../serve.ts';

const { env } = process;

/** The runtime is imported only when needed, so that the other commands start quickly. */
export function serverCommands(program: Command): void {
  command(program, 'api', 'serve the HTTP API').action(async (options: OutputOptions) => {
    const { loadConfig } = await import('../../runtime/config/load.ts');
    const { WORKER_SECTIONS } = await import('../../runtime/config/schema.ts');
    const { startApi } = await import('../../runtime/api.ts');
    await serve(
      () => startApi(env, loadConfig(env, WORKER_SECTIONS)),
      ({ url }) => print(options, { url }, () => `The API is at ${url}`),
    );
  });

  command(program, 'worker', 'run missions').action(async (options: OutputOptions) => {
    const { loadConfig } = await import('../../runtime/config/load.ts');
    const { loadModules } = await import('../../runtime/modules.ts');
    const { startWorker } = await import('../../runtime/worker.ts');
    const { API_SECTIONS } = await import('../../runtime/config/schema.ts');
    const config = loadConfig(env, API_SECTIONS);
    await serve(
      async () => startWorker(env, config, await loadModules(env, config)),
      ({ agents, port }) => print(options, { agents, port }, () => `The worker is running ${agents.join(', ')}`),
    );
  });

  command(program, 'migrate', "bring the database up to date, and register Temporal's search attributes").action(
    async (options: OutputOptions) => {
      const { migrateDatabase } = await import('../../runtime/stores.ts');
      const applied = await migrateDatabase(env);
      const { registerAttributes } = await import('../../runtime/attributes.ts');
      const { registered, warning } = await registerAttributes(env);
      if (warning) console.error(warning);
      const done = applied.length ? `Applied ${applied.join(', ')}` : 'The database is up to date.';
      print(options, { applied, registered }, () =>
        registered.length ? `${done}\nRegistered ${registered.join(', ')}` : done,
      );
    },
  );
}
