// A chat page on the AI SDK's `useChat`, with nothing of Godwit's imported. See docs/agents/protocols.md.
import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, generateId, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Part } from './parts.jsx';

/** Kept for the tab, so that a reload picks the chat up again. A real page gets its token from a sign-in. */
const load = (name) => JSON.parse(sessionStorage.getItem(name));
const save = (name, value) => sessionStorage.setItem(name, JSON.stringify(value, withoutBytes));
/** A tab stores about 5 MB, which two attachments would fill. */
const withoutBytes = (key, value) => (key === 'url' && String(value).startsWith('data:') ? '' : value);

function App() {
  const [connection, setConnection] = useState(load('connection'));
  if (connection) return <Chat {...connection} />;

  function connect(form) {
    const { url, agent, token } = Object.fromEntries(form);
    save('connection', { url: url.replace(/\/$/, ''), agent, token, id: generateId() });
    setConnection(load('connection'));
  }
  return (
    <form action={connect}>
      <h1>Chat with an agent</h1>
      <label>
        Godwit's address <input name="url" type="url" defaultValue="http://127.0.0.1:4700" required />
      </label>
      <label>
        Agent <input name="agent" defaultValue="inquiry" required />
      </label>
      <label>
        Key <input name="token" type="password" required />
      </label>
      <button type="submit">Start</button>
    </form>
  );
}

/** Godwit reads one message. Sending them all would repeat every file, until no request fits its limit. */
function prepareSendMessagesRequest({ id, messages, messageId }) {
  return { body: { id, messages: [messages.find((message) => message.id === messageId) ?? messages.at(-1)] } };
}

/** A chat may have several missions open, so the message with the responses need not be the last. */
const hasResponses = ({ messages }) =>
  messages.some((message) => lastAssistantMessageIsCompleteWithApprovalResponses({ messages: [message] }));

const statusOf = (message) => message?.parts.find(({ type }) => type === 'data-mission')?.data.status;

function Chat({ url, agent, token, id }) {
  const headers = { authorization: `Bearer ${token}` };
  const [progress, setProgress] = useState();
  const { messages, sendMessage, addToolApprovalResponse, resumeStream, regenerate, stop, status, error } = useChat({
    id,
    messages: load('messages') ?? [],
    resume: true,
    transport: new DefaultChatTransport({ api: `${url}/v1/chat/${agent}`, headers, prepareSendMessagesRequest }),
    sendAutomaticallyWhen: hasResponses,
    onData: ({ type, data }) => setProgress(type === 'data-progress' ? data : undefined),
    // An earlier reply may have been stopped for this one.
    onFinish: ({ message, isAbort, isError }) => {
      if (!isAbort && !isError && ['completed', 'cancelled'].includes(statusOf(message))) resumeStream();
    },
  });
  useEffect(() => save('messages', messages), [messages]);

  async function respond(response) {
    await stop();
    addToolApprovalResponse(response);
  }
  async function send(text, files) {
    // A reply stays open while someone else decides. Stopping it leaves the mission running.
    await stop();
    sendMessage({ text, files });
  }
  function submit(event) {
    event.preventDefault();
    const { text, files } = event.target.elements;
    const chosen = new DataTransfer();
    for (const file of files.files) chosen.items.add(file);
    send(text.value, chosen.files);
    event.target.reset();
  }
  function leave() {
    sessionStorage.clear();
    location.reload();
  }

  const last = messages.at(-1);
  const newestOf = new Map(messages.map((message) => [message.metadata?.missionId, message]));
  const isCurrent = (message) => newestOf.get(message.metadata?.missionId) === message;
  const actions = { send, respond, url, headers };
  return (
    <>
      <h1>{agent}</h1>
      {messages.map((message) => (
        <article key={message.id} className={message.role}>
          {message.parts.map((part, index) => (
            <Part key={index} part={part} isCurrent={isCurrent(message)} {...actions} />
          ))}
        </article>
      ))}
      {status === 'streaming' && progress && <aside>{progress}</aside>}
      {status === 'error' && statusOf(last) !== 'failed' && (
        <p role="alert">
          {reasonOf(error)}{' '}
          <button type="button" onClick={() => (last?.role === 'user' ? regenerate() : resumeStream())}>
            Reconnect
          </button>
        </p>
      )}
      <form onSubmit={submit}>
        <label>
          Message <input name="text" autoComplete="off" required />
        </label>
        <button type="submit">Send</button>
        <input name="files" type="file" multiple aria-label="Files" />
        <button type="button" onClick={leave}>
          New chat
        </button>
      </form>
    </>
  );
}

/** The SDK's error holds the body of a refusal, which is JSON. */
function reasonOf({ message }) {
  try {
    return JSON.parse(message).detail ?? message;
  } catch {
    return message;
  }
}

createRoot(document.getElementById('root')).render(<App />);
