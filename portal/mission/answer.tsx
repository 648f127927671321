import { Quote } from 'lucide-react';
import { useState } from 'react';
import { Button as AriaButton } from 'react-aria-components';
import { Link } from 'wouter';
import type { CompensationReport } from '../../domain/mission/compensation.ts';
import { FileLinks } from '../files/link.tsx';
import { PassageDialog } from '../knowledge/passage.tsx';
import { answerOf, type Citation, type Statement } from '../rules/answer.ts';
import { filesIn } from '../rules/files.ts';
import { snippetOf } from '../rules/passage.ts';
import { count, plain } from '../rules/words.ts';
import { Badge } from '../ui/badge.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Card } from '../ui/page.tsx';
import { Value } from '../ui/value.tsx';

export function Answer({ result }: { result: unknown }) {
  const { text, quoted } = answerOf(result);
  return (
    <Card title={text === undefined ? 'Result' : 'Answer'} aside={quoted && <Badge>Quoted, without a model</Badge>}>
      <AnswerBody result={result} />
    </Card>
  );
}

/** `brief` is for a conversation: it folds away the findings, and of the result's other fields shows only their files. */
export function AnswerBody({ result, brief }: { result: unknown; brief?: boolean }) {
  const { text, citations, groups, gaps, nearest, rest } = answerOf(result);
  const [open, setOpen] = useState<Citation>();
  const isNew = ({ title, text: said }: Statement) => title !== undefined || !text?.includes(said);
  const findings = groups
    .filter(({ statements }) => statements.some(isNew))
    .map(({ title, statements }) => (
      <section key={title} className="stack tight">
        <h3>{title}</h3>
        {Object.entries(statements).map(([place, statement]) => (
          <div key={place} className="statement">
            {statement.title && <strong>{statement.title}</strong>}
            <Markdown text={statement.text} />
            {statement.citations.map((index) => (
              <AriaButton
                key={index}
                className="cite"
                aria-label={`Source ${index + 1}`}
                onPress={() => setOpen(citations[index])}
              >
                {index + 1}
              </AriaButton>
            ))}
          </div>
        ))}
      </section>
    ));

  return (
    <>
      {text !== undefined && (
        <div className="lead">
          <Markdown text={text} />
        </div>
      )}
      {brief && findings.length > 0 ? (
        <details>
          <summary>More that was found</summary>
          {findings}
        </details>
      ) : (
        findings
      )}
      {gaps.length > 0 && (
        <section className="well">
          <h3>What is missing</h3>
          <Value of={gaps} />
        </section>
      )}
      {nearest.length > 0 && (
        <section className="stack tight">
          <h3>Nearest documents</h3>
          <small>No answer was found in these, but they are closest to the question.</small>
          {nearest.map(({ documentId, title }) => (
            <Link key={documentId} href={`/documents?id=${encodeURIComponent(documentId)}`}>
              {title}
            </Link>
          ))}
        </section>
      )}
      {citations.length > 0 && (
        <section className="stack tight">
          <h3 className={brief ? 'unseen' : undefined}>Sources</h3>
          {Object.entries(citations).map(([place, citation]) => (
            <AriaButton key={place} className="source" onPress={() => setOpen(citation)}>
              <span className="cite">{Number(place) + 1}</span>
              <span>
                <strong>{[...new Set([citation.title, ...citation.headings])].join(' › ')}</strong>
                <small className="clamp">{snippetOf(citation.quote)}</small>
              </span>
              <Quote />
            </AriaButton>
          ))}
        </section>
      )}
      {text === undefined || (rest !== undefined && !brief) ? <Value of={rest} /> : <FileLinks files={filesIn(rest)} />}
      {open && <PassageDialog citation={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}

export function Undoing({ report: { undone, notUndone, omitted } }: { report: CompensationReport }) {
  if (undone.length + notUndone.length === 0) return null;
  return (
    <Card title="Its effects">
      <ul className="stack tight">
        {notUndone.map(({ step, name, code, message }) => (
          <li key={step}>
            <Badge tone="bad">Not undone</Badge> <strong>{plain(name)}</strong>{' '}
            {code === 'no_compensation' ? 'has no way to be undone.' : message}
          </li>
        ))}
        {undone.map(({ step, name }) => (
          <li key={step}>
            <Badge tone="good">Undone</Badge> <strong>{plain(name)}</strong>
          </li>
        ))}
      </ul>
      {omitted ? <small>{count(omitted, 'more effect')} could not be undone. The timeline has them.</small> : null}
    </Card>
  );
}
