import { existsSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { slug } from 'github-slugger';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { draw, PAGE, PICTURE } from '../../bench/speed/chart.js';
import { parseConfig } from '../../runtime/config/load.ts';
import { Config } from '../../runtime/config/schema.ts';
import { inTree, linksIn, MANUAL, read, samplesIn } from './support.js';

const PAGES = ['README.md', 'CONTRIBUTING.md', ...MANUAL];
const prose = (page) => read(page).replace(/```.*?```/gs, '');

function leadsSomewhere(page, to) {
  const [path, anchor] = to.split('#');
  const target = path ? posix.join(posix.dirname(page), path) : page;
  if (!existsSync(inTree(target))) return false;
  return !anchor || (prose(target).match(/(?<=^#+ ).*/gm) ?? []).some((heading) => slug(heading) === anchor);
}

test('every link leads to a file, and to a heading in it', () => {
  const links = PAGES.flatMap((page) => linksIn(prose(page)).map(({ to }) => ({ page, to })));
  expect(links.filter(({ page, to }) => !/^https:/.test(to) && !leadsSomewhere(page, to))).toEqual([]);
});

test('a link to a missing page or heading is noticed, across folders', () => {
  const leads = (to) => leadsSomewhere('docs/agents/waits.md', to);
  expect(leads('../operate/troubleshooting.md#blocked-missions')).toBe(true);
  expect(['../operate/troubleshooting.md#absent', 'troubleshooting.md', '#absent'].filter(leads)).toEqual([]);
});

test("the manual's index leads to every page", () => {
  const listed = linksIn(read('docs/README.md')).map(({ to }) => posix.join('docs', to));
  expect(MANUAL.filter((page) => !listed.includes(page))).toEqual(['docs/README.md']);
});

test('the chart of speeds shows the table beside it, as `node bench/speed/chart.js` draws it', () => {
  expect(readFileSync(PICTURE, 'utf8')).toBe(draw(readFileSync(PAGE, 'utf8')));
});

test('every sample of the configuration is accepted, and each section has one', () => {
  const sections = Object.keys(Config.shape);
  const samples = PAGES.flatMap((page) =>
    samplesIn(page).flatMap(({ language, code }) =>
      language === 'yaml' ? { page, code, keys: Object.keys(parse(code)) } : [],
    ),
  ).filter(({ keys }) => sections.includes(keys[0]));

  for (const { page, code } of samples) {
    const variables = Array.from(code.matchAll(/\$\{(\w+)\}/g), ([, name]) => name);
    const env = Object.fromEntries(
      variables.map((name) => [
        name,
        name.endsWith('URL') ? 'http://127.0.0.1' : name.endsWith('_ID') ? '1' : 'secret',
      ]),
    );
    parseConfig(parse(code), env, { file: page });
  }
  expect(new Set(samples.flatMap(({ keys }) => keys))).toEqual(new Set(sections));
});
