import MarkdownIt, { type Token } from 'markdown-it';
import { createElement, Fragment, type ReactNode, useMemo } from 'react';
import { safeUrl } from '../rules/words.ts';

const parser = new MarkdownIt({ html: false, breaks: true });
const TAGS = new Set('p ul ol li blockquote strong em s table thead tbody tr th td'.split(' '));

/** Untrusted Markdown. It becomes elements from a fixed list and never HTML, and an image is named but not loaded. */
export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => toNodes(parser.parse(text, {})), [text]);
  return createElement('div', { className: 'prose' }, ...content);
}

function toNodes(tokens: Token[]): ReactNode[] {
  const open: { token: Token; siblings: ReactNode[] }[] = [];
  let nodes: ReactNode[] = [];
  for (const token of tokens) {
    if (token.nesting === 0) nodes.push(...leaf(token));
    else if (token.nesting === 1) {
      open.push({ token, siblings: nodes });
      nodes = [];
    } else {
      const parent = open.pop();
      if (!parent) continue;
      parent.siblings.push(branch(parent.token, nodes));
      nodes = parent.siblings;
    }
  }
  return nodes;
}

function branch(token: Token, children: ReactNode[]): ReactNode {
  const href = token.tag === 'a' && safeUrl(token.attrGet('href'));
  if (href) return createElement('a', { href, title: href, target: '_blank', rel: 'noreferrer noopener' }, ...children);
  // The page has its own outline, which others' headings stay out of.
  if (/^h\d$/.test(token.tag)) return createElement('p', { className: 'heading' }, ...children);
  if (token.hidden || !TAGS.has(token.tag)) return createElement(Fragment, null, ...children);
  return createElement(token.tag, { start: token.attrGet('start') ?? undefined }, ...children);
}

function leaf({ type, content, children }: Token): ReactNode[] {
  if (type === 'inline') return toNodes(children ?? []);
  if (type === 'image') return [`[Image not loaded${content && `: ${content}`}]`];
  if (type === 'code_inline') return [createElement('code', null, content)];
  if (type === 'fence' || type === 'code_block') return [createElement('pre', null, content)];
  if (type === 'softbreak' || type === 'hardbreak') return [createElement('br')];
  return [type === 'hr' ? createElement('hr') : content];
}
