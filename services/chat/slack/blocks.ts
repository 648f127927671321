// Slack parses neither `plain_text` nor the `text` elements of `rich_text`, so no text here can mention, link or format.
import type { KnownBlock } from '@slack/web-api';
import { clip } from '../../../domain/base/text.ts';
import { linesOf } from '../../../domain/chat/text.ts';
import type { Button, Card } from '../../../domain/view/card.ts';

/** The action id of the field for a reason. */
export const COMMENT = 'comment';

const MAX_HEADER = 150;
const MAX_CONTEXT_ELEMENTS = 10;
/** Escaping can make it five times as long, and `chat.update` takes 4,000 characters. */
const MAX_FALLBACK = 780;
const MAX_COMMENT = 3000;

const plain = (text: string) => ({ type: 'plain_text' as const, text, emoji: false });

export function toMessage(card: Card): { text: string; blocks: KnownBlock[]; parse: 'none'; link_names: false } {
  const { title, reason, details, terms, note, buttons, link } = card;
  const rich = (type: 'rich_text_section' | 'rich_text_preformatted', text: string): KnownBlock[] =>
    text.trim() ? [{ type: 'rich_text', elements: [{ type, elements: [{ type: 'text', text }] }] }] : [];
  const actions = [
    ...buttons.map(toButton),
    ...(link ? [{ type: 'button' as const, action_id: 'open', text: plain(link.label), url: link.url }] : []),
  ];

  const blocks: KnownBlock[] = [];
  if (title) blocks.push({ type: 'header', text: plain(clip(title, MAX_HEADER)) });
  blocks.push(...rich('rich_text_section', reason), ...rich('rich_text_preformatted', details.join('\n')));
  for (let first = 0; first < terms.length; first += MAX_CONTEXT_ELEMENTS)
    blocks.push({ type: 'context', elements: terms.slice(first, first + MAX_CONTEXT_ELEMENTS).map(plain) });
  blocks.push(...rich('rich_text_section', note ?? ''));
  if (buttons.some(({ choice }) => choice === 'reject')) {
    const element = { type: 'plain_text_input' as const, action_id: COMMENT, max_length: MAX_COMMENT };
    blocks.push({ type: 'input', block_id: COMMENT, label: plain('Reason'), optional: true, element });
  }
  if (actions.length > 0) blocks.push({ type: 'actions', elements: actions });

  // Notifications show `text`, which Slack does parse.
  const text = clip(linesOf(card).join('\n'), MAX_FALLBACK)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  return { text: text.trim() ? text : '(Empty)', blocks, parse: 'none', link_names: false };
}

function toButton({ label, token, choice }: Button) {
  const style = choice === 'approve' ? ('primary' as const) : choice === 'reject' ? ('danger' as const) : undefined;
  return { type: 'button' as const, action_id: String(choice), text: plain(label), value: token, style };
}
