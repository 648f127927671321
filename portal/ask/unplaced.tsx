import type { MessageRequest } from '../../client/index.ts';
import { visible } from '../rules/words.ts';
import { Button } from '../ui/button.tsx';
import { ActionNote } from '../ui/states.tsx';
import { Bubble } from './message.tsx';
import type { Outbox } from './outbox.ts';

/** The last items of a `transcript`: what the reader has written that is not on the thread, and what to do about it. */
export function Unplaced({ outbox }: { outbox: Outbox }) {
  const { aside, pending, action, isBusy } = outbox;
  const choices = aside?.reply.choices;
  return (
    <>
      {Object.entries(aside?.said ?? []).map(([place, said]) => (
        <Written key={place} said={said} caption={choices && 'Not passed on yet'} />
      ))}
      {aside && (
        <Bubble side="agent">
          {/* The reply's further lines number the choices, which are buttons here. */}
          <p className="text">{choices ? aside.reply.reply?.split('\n')[0] : aside.reply.reply}</p>
          {choices && (
            <div className="choices" aria-busy={isBusy}>
              {choices.map(({ missionId, label }) => (
                <Button key={missionId} onPress={() => outbox.choose(missionId)}>
                  {visible(label)}
                </Button>
              ))}
              <Button onPress={() => outbox.choose('new')}>It is a new request</Button>
            </div>
          )}
        </Bubble>
      )}
      {pending && <Written said={pending} caption={action.error ? 'Not confirmed' : 'Sending…'} />}
      <li className="stack tight">
        <ActionNote of={action} />
        {isBusy && action.error && (
          <div className="row">
            <Button look="primary" onPress={outbox.retry}>
              Send again
            </Button>
            <Button onPress={outbox.discard}>Discard</Button>
          </div>
        )}
      </li>
    </>
  );
}

function Written({ said: { text, files }, caption }: { said: MessageRequest; caption?: string }) {
  return (
    <Bubble side="user" files={files} caption={caption}>
      <p className="text">{text}</p>
    </Bubble>
  );
}
