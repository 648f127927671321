import { MutationCache, QueryCache, QueryClient, useInfiniteQuery, useMutation, useQuery } from '@tanstack/react-query';
import { useRef } from 'react';
import { ApiError, ConnectionError, createClient, type Page } from '../client/index.ts';

export const godwit = createClient({ url: location.origin });

export const SESSION = ['session'];
/** The polling interval of a visible list. */
export const LIVE_MS = 3000;
const GIVE_UP_MS = 20_000;

export function isRefusal(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && (statuses.length > 0 ? statuses.includes(error.status) : error.status < 500);
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    // Godwit may run on localhost, so send requests even when the browser reports that it is offline.
    queries: { networkMode: 'always', retry: (failures, error) => !isRefusal(error) && failures < 1 },
    mutations: { networkMode: 'always' },
  },
});

function noticeSignOut(error: unknown): void {
  const changed = isRefusal(error) && (error.status === 401 || error.code === 'csrf_mismatch');
  if (changed) void queries.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: false });
}

/** Whether the request may have taken effect all the same. */
export function isLost(error: unknown): boolean {
  return error instanceof ConnectionError || (error instanceof ApiError && error.status >= 500);
}

/**
 * A mutation with an idempotency key. A retry after a lost reply reuses the key, so it takes effect once. It gives up
 * after 20 s, unless it is `patient`, as for sending a file.
 */
export function useAction<Result, Input = void>(
  act: (input: Input, once: { idempotencyKey: string }) => Promise<Result>,
  onSuccess?: (result: Result) => void,
  { patient = false } = {},
) {
  const key = useRef(newKey());
  return useMutation({
    mutationFn(input: Input) {
      const reply = act(input, { idempotencyKey: key.current });
      const silence = (reject: (error: Error) => void) =>
        setTimeout(reject, GIVE_UP_MS, new ConnectionError('No reply.'));
      return patient ? reply : Promise.race([reply, new Promise<never>((_resolve, reject) => silence(reject))]);
    },
    onSuccess: (result) => onSuccess?.(result),
    onSettled(_result, error) {
      // Keep the key after an error: a refusal does not consume it, and an earlier attempt may have succeeded.
      if (!error || (isRefusal(error) && error.code === 'idempotency_mismatch')) key.current = newKey();
      // Refetch after a refusal too, which often means that someone else acted first.
      void queries.invalidateQueries();
    },
  });
}

/** Avoids `crypto.randomUUID`, which is missing on a page served without TLS. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

/** A paged query whose `data` is the items of every page loaded so far. */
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
