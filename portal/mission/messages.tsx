import { Link } from 'wouter';
import type { FileRef, Mission } from '../../client/index.ts';
import { godwit, useAction, usePaged } from '../connection.ts';
import { FileLinks } from '../files/link.tsx';
import { isFile, sizeOf } from '../rules/files.ts';
import { gist, isRecord } from '../rules/words.ts';
import { useCaller, useSessionText } from '../shell/session.ts';
import { Avatar } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Form, Text } from '../ui/fields.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { useNames } from '../ui/names.ts';
import { useSchemaForm } from '../ui/schema-form.tsx';
import { ActionNote, Loaded, More } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';

const FILES = { properties: { files: { type: 'array', items: { properties: { $file: {} } } } } };

export function Messages({ mission: { id, threadId, requester, input } }: { mission: Mission }) {
  const [caller, nameOf] = [useCaller(), useNames()];
  const [text, setText] = useSessionText(`message on ${threadId}`);
  const messages = usePaged(['thread', threadId], (cursor) => godwit.messages.list(threadId, { cursor }), {
    live: true,
  });
  const attached = useSchemaForm(FILES);
  const { files } = attached.value as { files?: FileRef[] };
  const send = useAction(
    (said: string, once) => godwit.messages.send({ text: said, files, threadId }, once),
    () => {
      setText('');
      attached.reset();
    },
  );
  // The thread stores an input of several fields as JSON. Recognize it, to show it as fields.
  const inputAsJson =
    isRecord(input) &&
    JSON.stringify(input, (_key, part) => (isFile(part) ? `${part.name} (${sizeOf(part.size)})` : part));

  return (
    <div className="stack roomy">
      <Loaded query={messages} what="messages">
        {(items) => (
          <ol className="talk">
            {items.map((message) => {
              const name = message.role === 'agent' ? 'Agent' : nameOf(message.by ?? requester);
              return (
                <li key={message.id}>
                  <Avatar name={name} />
                  <div>
                    <p>
                      <strong>{name}</strong>{' '}
                      <small>
                        <Time at={message.at} />
                        {message.channel && ` by ${message.channel}`}{' '}
                        {message.missionId !== id && (
                          <Link href={`/missions/${message.missionId}`}>in another mission</Link>
                        )}
                      </small>
                    </p>
                    {message.role === 'agent' ? (
                      <Markdown text={message.text} />
                    ) : (
                      <p className="text">{message.text === inputAsJson ? gist(input, 2000) : message.text}</p>
                    )}
                    <FileLinks files={message.files ?? []} />
                  </div>
                </li>
              );
            })}
          </ol>
        )}
      </Loaded>
      <More of={messages} />
      {caller.subject === requester ? (
        <Form onSubmit={() => !send.isPending && attached.check() && send.mutate(text)}>
          <Text label="Write on this thread" lines={2} isRequired value={text} onChange={setText} />
          {attached.fields('Files')}
          <ActionNote of={send} />
          <div>
            <Button type="submit" isPending={send.isPending}>
              Send
            </Button>
          </div>
        </Form>
      ) : (
        <small>This thread is {nameOf(requester)}'s to write on.</small>
      )}
    </div>
  );
}
