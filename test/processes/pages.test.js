import { existsSync, readFileSync } from 'node:fs';
import { slug } from 'github-slugger';
import { expect, test } from 'vitest';

const inDocs = (path) => new URL(path, new URL('../../docs/', import.meta.url));
const read = (path) => readFileSync(inDocs(path), 'utf8');
const linksIn = (text) => Array.from(text.matchAll(/\[([^\]]+)\]\(([^)]+)\)/g), ([, words, to]) => ({ words, to }));

test.each(['processes.md', 'questions.md'])('every link in %s leads to a file, and to a heading in it', (page) => {
  const broken = linksIn(read(page)).filter(({ to }) => {
    const [path, anchor] = to.split('#');
    if (!existsSync(inDocs(path || page))) return true;
    return (
      anchor &&
      !read(path || page)
        .match(/(?<=^#+ ).*/gm)
        .some((heading) => slug(heading) === anchor)
    );
  });
  expect(broken).toEqual([]);
});

test('each of the seven questions names tests that exist', () => {
  const answers = read('questions.md').split(/^## /m).slice(1);
  expect(answers).toHaveLength(7);
  for (const answer of answers) {
    const tests = linksIn(answer).filter(({ to }) => to.endsWith('.test.js'));
    expect(tests, answer).not.toEqual([]);
    expect(tests.filter(({ words, to }) => !read(to).includes(words))).toEqual([]);
  }
});
