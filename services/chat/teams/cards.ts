// Every message is an Adaptive Card of `TextRun`s, which take no Markdown, HTML or mention.
import type { ActivityParams } from '@microsoft/teams.api';
import type { Button, Card } from '../../../domain/view/card.ts';

const MAX_COMMENT = 3000;

export function toActivity({ title, reason, details, terms, note, buttons, link }: Card): ActivityParams {
  const open = link ? [{ type: 'Action.OpenUrl', title: link.label, url: link.url }] : [];
  const actions = [...buttons.map(toAction), ...open];
  const takesReason = buttons.some(({ choice }) => choice === 'reject');
  const body = [
    ...block(title, { weight: 'Bolder', size: 'Medium' }),
    ...block(reason),
    ...(details.length > 0
      ? [{ type: 'Container', style: 'emphasis', items: block(details.join('\n'), { fontType: 'Monospace' }) }]
      : []),
    ...block(terms.join('\n'), { isSubtle: true, size: 'Small' }),
    ...block(note ?? '', { weight: 'Bolder' }),
    ...(takesReason
      ? [{ type: 'Input.Text', id: 'comment', label: 'Reason', isMultiline: true, maxLength: MAX_COMMENT }]
      : []),
    ...(actions.length > 0 ? [{ type: 'ActionSet', actions }] : []),
  ];
  const content = { type: 'AdaptiveCard', version: '1.5', body, msteams: { width: 'Full' } };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }],
  };
}

/** A run does expand `{{DATE(...)}}` and `{{TIME(...)}}`, unless a word joiner stands between the braces. */
function block(text: string, style: object = {}) {
  const inlines = [{ type: 'TextRun', text: text.replace(/\{(?=\{(?:DATE|TIME)\()/gi, '{\u2060'), ...style }];
  return text.trim() ? [{ type: 'RichTextBlock', inlines }] : [];
}

function toAction({ label: title, token, choice }: Button) {
  const style = choice === 'approve' ? 'positive' : choice === 'reject' ? 'destructive' : 'default';
  const action = { title, style, data: { token } };
  return { type: 'Action.Execute', verb: 'press', ...action, fallback: { type: 'Action.Submit', ...action } };
}
