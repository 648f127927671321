const BASE = '/portal';

/** The path under `/portal` to open after sign-in. After a failed provider sign-in it is in `next`. Default: `home`. */
export function returnPath(path: string, search: string, home: string): string {
  const page = path === '/sign-in' ? (new URLSearchParams(search).get('next') ?? '') : BASE + path + search;
  return /^\/portal\/(?!sign-in)\w/.test(page) ? page.slice(BASE.length) : home;
}
