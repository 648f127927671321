import { godwit, usePaged } from '../connection.ts';

export function useDelegations(mine = false) {
  return usePaged(['delegations', mine], (cursor) => godwit.delegations.list({ mine: mine || undefined, cursor }));
}
