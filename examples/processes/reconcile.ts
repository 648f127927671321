// A nightly job over 500 accounts. Its schedule, its tools and the bank's rate limit are in godwit.yaml.
import { defineAgent, z } from 'godwit';

const Account = z.object({ id: z.string(), balanceCents: z.int() });
const Accounts = z.object({ accounts: z.array(Account) });

export const reconcile = defineAgent({
  name: 'reconcile',
  version: '1',
  description: "Compares each customer account with the bank's statement, and flags those that differ.",
  execution: 'blackbox',
  input: z.object({}),
  tools: ['list_accounts', 'get_statement', 'flag_account'],
  budget: { toolCalls: 1100 },

  async run(ctx) {
    const { accounts } = Accounts.parse(await ctx.invoke('list_accounts', {}));
    const differences = await ctx.map(accounts, async ({ id, balanceCents }) => {
      const statement = Account.parse(await ctx.invoke('get_statement', { id }));
      const differenceCents = statement.balanceCents - balanceCents;
      if (differenceCents === 0) return [];
      await ctx.invoke('flag_account', { id, differenceCents });
      return [id];
    });
    const flagged = differences.flat();
    return { flagged, answer: `${flagged.length} of ${accounts.length} accounts differ from the bank's statement.` };
  },
});
