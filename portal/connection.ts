import { MutationCache, QueryCache, QueryClient, useInfiniteQuery, useMutation, useQuery } from '@tanstack/react-query';
import { useRef } from 'react';
import { ApiError, createClient, type Page } from '../client/index.ts';

export const godwit = createClient({ url: location.origin });

export const SESSION = ['session'];
/** How often a list that is in view is asked for again. */
export const LIVE_MS = 3000;

export function isRefusal(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && (statuses.length > 0 ? statuses.includes(error.status) : error.status < 500);
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    // Godwit may be on this machine, so being offline says nothing.
    queries: { networkMode: 'always', retry: (failures, error) => !isRefusal(error) && failures < 1 },
    mutations: { networkMode: 'always' },
  },
});

function noticeSignOut(error: unknown): void {
  const changed = isRefusal(error) && (error.status === 401 || error.code === 'csrf_mismatch');
  if (changed) void queries.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: false });
}

/** A change that a person asks for. Pressing again after a lost reply repeats its key, so it happens once. */
export function useAction<Result, Input = void>(
  act: (input: Input, once: { idempotencyKey: string }) => Promise<Result>,
  onSuccess?: (result: Result) => void,
) {
  const key = useRef(newKey());
  return useMutation({
    mutationFn: (input: Input) => act(input, { idempotencyKey: key.current }),
    onSuccess: (result) => onSuccess?.(result),
    onSettled(_result, error) {
      // A refusal does not use a key up, and says nothing of an earlier try whose reply was lost.
      if (!error || (isRefusal(error) && error.code === 'idempotency_mismatch')) key.current = newKey();
      // Also after a refusal, which often means that someone else was first.
      void queries.invalidateQueries();
    },
  });
}

/** `randomUUID` is missing on a page that is served without TLS. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

/** A list whose `data` is the items of every page that has been asked for. */
export function usePaged<Item>(
  queryKey: unknown[],
  list: (cursor: string | undefined) => Promise<Page<Item>>,
  { live = false } = {},
) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => list(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    refetchInterval: live && LIVE_MS,
  });
}

export function useAgents() {
  return useQuery({ queryKey: ['agents'], queryFn: godwit.agents.list, select: (page) => page.items });
}
