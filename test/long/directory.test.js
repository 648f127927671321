import { expect, test } from 'vitest';
import { Readers } from '../../services/files/readers.ts';
import { workbook } from '../intsvc/workbook.js';
import { stackFor } from '../support/stack.js';

/** A few hundred bytes whose two cells span a grid of seventeen billion. */
const VAST = workbook({
  People: { data: '<row r="1"><c r="XFD1"><v>1</v></c></row><row r="1048576"><c r="A1048576"><v>1</v></c></row>' },
});

test('the API refuses a workbook that exhausts memory, answers meanwhile, and then imports a large one', async (context) => {
  const { client } = await stackFor(context, { worker: false });
  const refusal = client.directory.import(VAST).catch((error) => error);
  expect(await Promise.race([refusal, client.directory.search('')])).toMatchObject({ items: [] });
  expect(await refusal).toMatchObject({ status: 413, message: expect.stringMatching(/over 1024 MiB/) });

  const rows = Array.from({ length: 20_000 }, (_, id) => [id, `Person ${id}`, Math.floor(id / 10)]);
  expect((await client.directory.import(workbook({ People: [['id', 'name', 'manager id'], ...rows] }))).imported).toBe(
    20_000,
  );
  expect((await client.directory.get('19999')).managerId).toBe('1999');
  await expect(client.directory.import(workbook({ People: [['id', 'name'], [1]] }))).rejects.toMatchObject({
    status: 422,
    problem: { errors: [{ field: 'row 2', message: 'the name is empty' }] },
  });
});

test('a file that takes too long to read is refused', async () => {
  const limits = { timeout: '300ms', memoryMiB: 1024, advice: { time: 'split it' } };
  const readers = new Readers({ module: 'services/intsvc/file.js', name: 'readFile', ...limits });
  await expect(readers.read({ bytes: VAST })).rejects.toThrow('over 300ms (split it)');
});
