const BASE = '/portal';

/** Where signing in leads, under `/portal`. A sign-in that the provider refused comes back with its page as `next`. */
export function wayBack(path: string, search: string): string {
  const page = path === '/sign-in' ? (new URLSearchParams(search).get('next') ?? '') : BASE + path + search;
  return /^\/portal\/(?!sign-in)\w/.test(page) ? page.slice(BASE.length) : '/inbox';
}
