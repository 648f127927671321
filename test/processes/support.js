import { vi } from 'vitest';
import { startOffice } from '../../examples/processes/office/server.ts';

/** A back office for one test, at the address that the example tools read. `call` gives `{ status, body }`. */
export async function officeFor({ onTestFinished }, options) {
  const { url, stop } = await startOffice(options);
  vi.stubEnv('KESTREL_OFFICE_URL', url);
  onTestFinished(() => vi.unstubAllEnvs() && stop());

  async function call(path, body, key) {
    const headers = { 'content-type': 'application/json', ...(key && { 'idempotency-key': key }) };
    const response = await fetch(url + path, body && { method: 'POST', headers, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  }
  return { url, stop, call, get: async (path) => (await call(path)).body };
}
