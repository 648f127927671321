import { useSearchParams } from 'wouter';

/** The part of a page's state that is kept in its address. An empty value is left out. */
export function useAddress() {
  const [search, setSearch] = useSearchParams();
  function change(changes: Record<string, string | undefined>, { replace = true } = {}) {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setSearch(next, { replace });
  }
  return [(name: string) => search.get(name) || undefined, change] as const;
}
