import { parseSetCookie } from 'cookie';

/** As much of a browser as sign-in needs. Like a real one, it shares cookies between the ports of a host. */
export class Browser {
  cookies = new Map();

  async fetch(url, { body, headers, ...init } = {}) {
    const cookie = Array.from(this.cookies, ([name, value]) => `${name}=${value}`).join('; ');
    const reply = await fetch(url, {
      method: body ? 'POST' : 'GET',
      redirect: 'manual',
      headers: { cookie, ...(body && { 'content-type': 'application/json' }), ...headers },
      body: JSON.stringify(body),
      ...init,
    });
    for (const header of reply.headers.getSetCookie()) {
      const { name, value } = parseSetCookie(header, { decode: String });
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
    return reply;
  }

  /** Follows redirects, and returns the first address that `stopAt` matches without visiting it. */
  async follow(start, stopAt) {
    let url = new URL(start);
    while (!stopAt.test(url.pathname)) {
      const reply = await this.fetch(url);
      if (!reply.headers.has('location')) throw new Error(`${url} answered ${reply.status}: ${await reply.text()}`);
      url = new URL(reply.headers.get('location'), url);
    }
    return url;
  }

  session = async ({ url }) => (await this.fetch(`${url}/v1/session`)).json();

  status = async ({ url }) => (await this.fetch(`${url}/v1/me`)).status;

  async post({ url }, path, body) {
    const headers = { 'x-csrf-token': (await this.session({ url })).csrfToken };
    return this.fetch(url + path, { body, headers });
  }
}

export async function signedIn({ url }, credential, browser = new Browser()) {
  const reply = await browser.fetch(`${url}/v1/session`, { body: credential });
  if (!reply.ok) throw new Error(await reply.text());
  return browser;
}
