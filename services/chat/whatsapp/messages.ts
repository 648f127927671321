import { clip } from '../../../domain/base/text.ts';
import type { WhatsAppSettings } from '../../../domain/chat/settings.ts';
import { linesOf } from '../../../domain/chat/text.ts';
import type { Card } from '../../../domain/view/card.ts';

/** Before a token: the reason is to follow as a message. */
export const WITH_REASON = 'why:';

const MAX_BUTTON_BODY = 1024;
/** `inert` adds up to a half, and a message holds 4,096 characters with its link. */
const MAX_TEXT = 2400;
/** Likewise for a template, whose body holds 1,024 with its own words. */
const MAX_VARIABLE = 420;
const FORMATTING = /(?:^|[^\p{L}\p{N}])[*_~`]|^\s*>/mu;

/** Always one message, so that buttons cannot come to stand under another request's text. */
export function toMessage(card: Card): object {
  const { link, buttons } = card;
  const render = (lines: string[]) =>
    inert(lines.join('\n\n') || '(Empty)') + (link ? `\n\n${link.label}: ${link.url}` : '');
  const whole = render(linesOf(card));
  if (buttons.length > 0 && whole.length <= MAX_BUTTON_BODY)
    return {
      type: 'interactive',
      interactive: { type: 'button', body: { text: whole }, action: { buttons: buttonsOf(card) } },
    };
  const body = render([
    clip(linesOf(card).join('\n\n'), MAX_TEXT),
    ...(buttons.length > 0 ? [withoutButtons(card)] : []),
  ]);
  return { type: 'text', text: { body, preview_url: false } };
}

function withoutButtons({ buttons }: Card): string {
  const answers = buttons.flatMap(({ label, choice }) => (typeof choice === 'number' ? label : []));
  return answers.length > 0
    ? `Reply with one of: ${answers.join(', ')}`
    : 'This is too long for buttons here. Decide it in the portal.';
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

function buttonsOf({ buttons, asks }: Card) {
  const replies = buttons.flatMap(({ label: title, token: id, choice }) =>
    asks && choice === 'reject'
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
