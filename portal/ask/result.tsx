import { useMutation, useQuery } from '@tanstack/react-query';
import { ThumbsDown, ThumbsUp } from 'lucide-react';
import { Link } from 'wouter';
import type { Message } from '../../client/index.ts';
import { godwit, queries } from '../connection.ts';
import { AnswerBody } from '../mission/answer.tsx';
import { useCaller } from '../shell/session.ts';
import { Button } from '../ui/button.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Notice, sayError } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { Bubble } from './message.tsx';
import { endedQuery } from './queries.ts';

const THUMBS = [
  { value: true, label: 'Good answer', Icon: ThumbsUp },
  { value: false, label: 'Poor answer', Icon: ThumbsDown },
];

/** How a request ended. Until its mission has loaded, it has the message's text and no citations. */
export function Result({ message: { missionId, text, files, at } }: { message: Message }) {
  const { status, result } = useQuery(endedQuery(missionId)).data ?? {};
  const answered = status === 'completed' && result !== undefined && result !== null;
  const caption = (
    <>
      {status !== 'cancelled' && <Rating missionId={missionId} />}
      <Time at={at} />
      <Link href={`/missions/${missionId}`}>Details</Link>
    </>
  );
  return (
    <Bubble side="agent" files={answered ? [] : files} caption={caption}>
      {answered ? (
        <AnswerBody result={result} brief />
      ) : status === 'failed' || status === 'cancelled' ? (
        <Notice tone={status === 'failed' ? 'warn' : 'plain'}>
          <p className="text">{text}</p>
        </Notice>
      ) : (
        <Markdown text={text} />
      )}
    </Bubble>
  );
}

function Rating({ missionId }: { missionId: string }) {
  const { subject } = useCaller();
  const queryKey = ['rating', missionId];
  const { data: given } = useQuery({
    queryKey,
    async queryFn() {
      const { items } = await godwit.missions.feedback(missionId);
      return items.find(({ by, name }) => by === subject && !name)?.value ?? null;
    },
    staleTime: 'static',
  });
  const rate = useMutation({
    // Ratings of one mission are sent in turn, so that the last press wins.
    scope: { id: missionId },
    mutationFn: (value: boolean) => godwit.missions.rate(missionId, { value }),
    async onSuccess({ value }) {
      await queries.cancelQueries({ queryKey });
      queries.setQueryData(queryKey, value);
    },
  });
  return (
    <span className="rating">
      {THUMBS.map(({ value, label, Icon }) => (
        <Button
          key={label}
          look="quiet"
          aria-label={label}
          aria-pressed={given === value}
          onPress={() => rate.mutate(value)}
        >
          <Icon />
        </Button>
      ))}
      {rate.error && <span role="alert">Not rated. {sayError(rate.error)}</span>}
    </span>
  );
}
