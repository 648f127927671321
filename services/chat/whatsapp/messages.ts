import { clip } from '../../../domain/base/text.ts';
import type { WhatsAppSettings } from '../../../domain/chat/settings.ts';
import { linesOf, split } from '../../../domain/chat/text.ts';
import type { Card } from '../../../domain/view/card.ts';

/** Before a token: the reason is to follow as a message. */
export const WITH_REASON = 'why:';

const MAX_BUTTON_BODY = 1024;
/** `inert` adds up to a half, and a message holds 4,096 characters with its link. */
const MAX_PART = 2400;
/** Likewise for a template, whose body holds 1,024 with its own words. */
const MAX_VARIABLE = 420;
const FORMATTING = /(?:^|[^\p{L}\p{N}])[*_~`]|^\s*>/mu;

/** Text that is too long to stand above its buttons goes before them, in messages of its own. */
export function toMessages(card: Card): object[] {
  const { title, link } = card;
  const parts = split(linesOf(card).join('\n\n') || '(Empty)', MAX_PART).map(inert);
  if (link) parts.push(`${parts.pop()}\n\n${link.label}: ${link.url}`);
  const asText = (body: string) => ({ type: 'text', text: { body, preview_url: false } });
  const buttons = buttonsOf(card);
  if (buttons.length === 0) return parts.map(asText);
  const [only = ''] = parts;
  const fits = parts.length === 1 && only.length <= MAX_BUTTON_BODY;
  const interactive = { type: 'button', body: { text: fits ? only : inert(title) }, action: { buttons } };
  return [...(fits ? [] : parts.map(asText)), { type: 'interactive', interactive }];
}

/** A variable holds one line. `abridged` says that the person has yet to see the rest, or the buttons. */
export function toTemplate(card: Card, { name, language }: NonNullable<WhatsAppSettings['template']>) {
  const whole = linesOf(card)
    .join('\n')
    .replace(/\s*\n\s*/g, ' | ')
    .replace(/\s+/g, ' ');
  const abridged = whole.length > MAX_VARIABLE || card.buttons.length > 0;
  const end = abridged ? 'Reply to see all of it.' : card.link?.url;
  const parameters = [{ type: 'text', text: [inert(clip(whole, MAX_VARIABLE)), end].filter(Boolean).join(' | ') }];
  const template = {
    name,
    language: { policy: 'deterministic', code: language },
    components: [{ type: 'body', parameters }],
  };
  return { message: { type: 'template', template }, abridged };
}

function buttonsOf({ buttons }: Card) {
  const replies = buttons.flatMap(({ label: title, token: id, choice }) =>
    choice === 'reject'
      ? [
          { id, title },
          { id: WITH_REASON + id, title: 'Reject, and say why' },
        ]
      : { id, title },
  );
  return replies.map((reply) => ({ type: 'reply', reply }));
}

/**
 * WhatsApp has no escapes. Nothing is formatted inside a monospace block, and a zero-width space keeps an address from
 * becoming a link. A backtick would end the block, so it becomes the modifier letter that looks like it.
 */
function inert(text: string): string {
  const unlinked = text.replace(/(?<=[\p{L}\p{N}]\.)(?=\p{L})|(?<=\p{L}:)(?=\/\/)|(?<=@)(?=\d)/gu, '\u200b');
  return FORMATTING.test(text) ? `\`\`\`${unlinked.replaceAll('`', '\u02cb')}\`\`\`` : unlinked;
}
