// Triage of one alert. Its tools, and the trigger that starts it and sends it `resolved`, are in godwit.yaml.
import { defineAgent, z } from 'godwit';
import { isRefusal } from './refusal.ts';

const Service = z.object({ name: z.string(), owner: z.string(), restartsInLastHour: z.number() });
const MOST_RESTARTS = 3;

export const incidentTriage = defineAgent({
  name: 'incident-triage',
  version: '1',
  description: 'Asks whoever is on call to restart a service that is alerting, unless the alert resolves first.',
  input: z.object({ summary: z.string(), service: z.string().describe('dispatch, billing or tracking') }),
  tools: ['get_service', 'restart_service'],
  access: { read: ['role:on-call'] },

  async run(ctx, { service }) {
    const { name, owner, restartsInLastHour } = Service.parse(await ctx.invoke('get_service', { service }));
    if (restartsInLastHour >= MOST_RESTARTS) {
      const answer = `${name} was restarted ${restartsInLastHour} times in the last hour, to no avail. Call ${owner}.`;
      return { outcome: 'needs-owner', answer };
    }

    const resolved = ctx.await({ kind: 'event', label: 'resolved', reason: 'The alert may resolve by itself.' });
    const restarted = ctx.invoke('restart_service', { service });
    try {
      // Returning withdraws the wait that lost, so nobody can approve a restart for an alert that is over.
      return await Promise.race([
        resolved.then(() => ({ outcome: 'resolved', answer: `The alert on ${name} has resolved.` })),
        restarted.then(() => ({ outcome: 'restarted', answer: `${name} was restarted.` })),
      ]);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return { outcome: 'declined', answer: `${name} was not restarted. ${error.message}` };
    }
  },
});
