// Guides a newcomer through the sample company's processes. A session has sample people only under `godwit dev`.
import { useMutation } from '@tanstack/react-query';
import { useLocation } from 'wouter';
import type { SamplePerson, Wait } from '../../client/index.ts';
import { godwit } from '../connection.ts';
import { awaits } from '../rules/rights.ts';
import { Button } from '../ui/button.tsx';
import { Outside } from '../ui/page.tsx';
import { ErrorNote, Notice } from '../ui/states.tsx';
import { switchSession, useCaller, useSessionQuery } from './session.ts';

/** These look the requester up in the sample back office, which knows only the sample people. */
const PROCESSES: Record<string, string> = {
  'site-transfer': 'Try Gdansk or Rotterdam.',
  'leave-correction': '2 and 3 March 2026 are booked as annual leave.',
  purchase: 'The budget is $10,000.',
  invoice: 'It needs the approval of a manager, and of someone in finance.',
};
const FIRST_PERSON = 'kestrel-mei';
const QUESTIONS = ['How many days of annual leave do employees get?', 'I would like a site transfer'];

/** By wait, the page of its requester's from which the reader became its owner. */
const cameFrom = new Map<string, string>();

/** Changes person, and opens `path`: the page that was open may not be theirs to see. */
export function useActAs(path: string) {
  const [, go] = useLocation();
  return useMutation({
    mutationFn: godwit.session.actAs,
    onSuccess(session) {
      go(path);
      switchSession(session);
    },
  });
}

function ActAsButton({ person, path, onPress }: { person: SamplePerson; path: string; onPress?(): void }) {
  const act = useActAs(path);
  return (
    <>
      <Button
        look="primary"
        isPending={act.isPending}
        onPress={() => {
          onPress?.();
          act.mutate(person.id);
        }}
      >
        Act as {person.name}
      </Button>
      <ErrorNote error={act.error} />
    </>
  );
}

function useSample() {
  const { samplePeople = [], actingFor, sampleOffice } = useSessionQuery().data ?? {};
  return { person: samplePeople.find(({ id }) => id === FIRST_PERSON) ?? samplePeople[0], actingFor, sampleOffice };
}

/** For a new conversation: what to try, once the reader is an employee. */
export function SampleAsk({ onAsk }: { onAsk(text: string): void }) {
  const { person, actingFor, sampleOffice } = useSample();
  if (!sampleOffice || !person) return null;
  if (!actingFor) {
    return (
      <Notice tone="info" action={<ActAsButton person={person} path="/ask" />}>
        The sample desk serves employees of Kestrel Freight, a fictional company.
      </Notice>
    );
  }
  return (
    <div className="choices">
      {QUESTIONS.map((text) => (
        <Button key={text} onPress={() => onAsk(text)}>
          {text}
        </Button>
      ))}
    </div>
  );
}

/** For a sample process: a tip, and whether it needs a sample person first. */
export function useSampleStart(agent: string) {
  const { person, actingFor, sampleOffice } = useSample();
  if (!sampleOffice || !person || !Object.hasOwn(PROCESSES, agent)) return {};
  const pdf = agent === 'invoice' && <Outside href={`${sampleOffice}/invoice.pdf`}>Get a sample invoice</Outside>;
  if (actingFor)
    return {
      guide: (
        <Notice tone="plain" action={pdf}>
          {PROCESSES[agent]}
        </Notice>
      ),
    };
  const guide = (
    <Notice tone="info" action={<ActAsButton person={person} path={`/missions/new?agent=${agent}`} />}>
      This process is for employees of Kestrel Freight, a fictional company.
    </Notice>
  );
  return { guide, whyNot: 'Act as an employee first.' };
}

/** Offers to become whoever a wait is for. Afterwards the requester returns to `back`, or else to the mission. */
export function SampleNext({ wait, back }: { wait: Wait; back?: string }) {
  const caller = useCaller();
  const { samplePeople = [], sampleOffice } = useSessionQuery().data ?? {};
  if (sampleOffice && wait.label === 'watch_case') {
    return (
      <Notice tone="plain">
        The sample company decides leave in another system.{' '}
        <Outside href={sampleOffice}>Decide it in the back office</Outside>
      </Notice>
    );
  }
  const person = samplePeople.find(({ id, roles }) => awaits({ tenant: caller.tenant, subject: id, roles }, wait));
  if (!person || awaits(caller, wait)) return null;
  return (
    <Notice
      tone="plain"
      action={
        <ActAsButton person={person} path={`/inbox/${wait.id}`} onPress={() => back && cameFrom.set(wait.id, back)} />
      }
    >
      This is for a sample person, whom you can play.
    </Notice>
  );
}

/** After a sample person has decided: the way back to the mission, as its requester. */
export function SampleReturn({ wait: { id: waitId, requester, missionId } }: { wait: Wait }) {
  const { subject } = useCaller();
  const person = useSessionQuery().data?.samplePeople?.find(({ id }) => id === requester && id !== subject);
  if (!person) return null;
  return (
    <Notice
      tone="plain"
      action={<ActAsButton person={person} path={cameFrom.get(waitId) ?? `/missions/${missionId}`} />}
    >
      See what happens next, as the sample person who asked.
    </Notice>
  );
}
