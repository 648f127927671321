// What `godwit dev` starts for the sample company, before it reads godwit.yaml.
import { join } from 'node:path';
import { startOffice } from './office/server.ts';

const USUAL_PORT = 4790;

export async function start(dataDir: string) {
  const file = join(dataDir, 'sample-office.json');
  const office = await startOffice({ file, port: USUAL_PORT }).catch(() => startOffice({ file }));
  process.env.KESTREL_OFFICE_URL = office.url;
  return office;
}
