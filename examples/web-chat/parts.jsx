import { getToolName, isToolUIPart } from 'ai';

/** One part of a message. */
export function Part({ part, ...props }) {
  if (isToolUIPart(part)) return <Call part={part} {...props} />;
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type === 'file') return <File part={part} {...props} />;
  if (part.type === 'data-mission') return props.isCurrent && <Standing mission={part.data} {...props} />;
  if (!part.type.startsWith('source-')) return null;
  return (
    <details>
      <summary>
        [{part.sourceId}] {part.url ? <a href={part.url}>{part.title}</a> : part.title}
      </summary>
      {part.providerMetadata.godwit.quote}
    </details>
  );
}

const STATES = { 'output-available': 'done', 'output-error': 'failed', 'output-denied': 'rejected' };

function Call({ part, respond, isCurrent }) {
  const isAsked = part.state === 'approval-requested';
  // Its mission's newest message asks again, or has the outcome.
  if (isAsked && !isCurrent) return null;
  return (
    <details open={isAsked}>
      <summary>
        {getToolName(part)}: {isAsked ? 'needs your approval' : (STATES[part.state] ?? 'waiting')}
      </summary>
      <pre>{JSON.stringify(part.input, null, 2)}</pre>
      <pre>{part.errorText ?? JSON.stringify(part.output, null, 2)}</pre>
      {isAsked &&
        [true, false].map((approved) => (
          <button key={approved} type="button" onClick={() => respond({ id: part.approval.id, approved })}>
            {approved ? 'Approve' : 'Reject'}
          </button>
        ))}
    </details>
  );
}

/** Who the mission waits for, with the choices of its question, or why it failed. */
function Standing({ mission: { text, waits, url }, send }) {
  const choices = waits.find(({ yours }) => yours)?.choices ?? [];
  if (!text) return null;
  return (
    <aside role="status">
      {text} <a href={url}>Open it in the portal</a>
      <div>
        {choices.map((choice) => (
          <button key={choice} type="button" onClick={() => send(choice)}>
            {choice}
          </button>
        ))}
      </div>
    </aside>
  );
}

/** A download needs the key, so a plain link would not do. */
function File({ part, url, headers }) {
  const file = part.providerMetadata?.godwit;
  if (!file) return <p>{part.filename}</p>;

  async function download() {
    const response = await fetch(`${url}/v1/files/${file.$file}`, { headers });
    if (!response.ok) return alert((await response.json()).detail);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement('a'), { href, download: file.name }).click();
  }
  return (
    <button type="button" onClick={download}>
      Download {file.name}
    </button>
  );
}
