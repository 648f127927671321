import { Problem } from '../../domain/base/problem.ts';
import type { FileRef } from '../../domain/files/file.ts';
import type { SignedIn } from '../../domain/identity/identity.ts';
import type { Entry } from '../../domain/ledger/entry.ts';
import type { Callback, CancelRequest } from '../../domain/mission/control.ts';
import { DEFAULT_CALENDAR, Deadline, timeAfter } from '../../domain/waits/calendar.ts';
import { describeTerms } from '../../domain/waits/describe.ts';
import type { DecisionRequest, Wait } from '../../domain/waits/wait.ts';
import { callbackToken, completeCall } from '../../services/missions/callbacks.ts';
import { cancelMission } from '../../services/missions/controls.ts';
import { decideWait, deliverMessage, sendEvent } from '../../services/missions/decisions.ts';
import { readEntries } from '../../services/store/ledger/read.ts';
import { getMission, getMissionRow, type StoredMission } from '../../services/store/queries/missions.ts';
import { readVerdict } from '../../services/store/queries/waits.ts';
import type { Driver } from './driver.ts';
import { readTestFile, withTestFiles } from './files.ts';
import type { People } from './people.ts';
import type { ReceivedRequest } from './script.ts';

/** One attempt at a tool, with the input that its code was given. */
export interface MadeCall {
  tool: string;
  input: unknown;
}

export interface Acting {
  /** A person's id. By default an owner of the wait, or else the requester. */
  as?: string;
}

export interface Deciding extends Acting {
  /** A wait, or its label. By default the oldest that fits. */
  wait?: string | Pick<Wait, 'id'>;
  comment?: string;
}

/** A mission under test. Each method resolves once the mission is idle, and throws whatever the API would refuse. */
export interface TestMission<Result = unknown> extends StoredMission {
  result?: Result;
  ledger: Entry[];
  /** In the order made, with retries, compensations and the calls of children. */
  calls: MadeCall[];
  /** What the scripted model was sent. */
  modelRequests: ReceivedRequest[];

  /** `input` edits the call. */
  approve(options?: Deciding & { input?: unknown }): Promise<this>;
  reject(options?: Deciding): Promise<this>;
  /** Answers a question, or a blocked mission as its operator. */
  answer(value: unknown, options?: Deciding): Promise<this>;
  sendEvent(name: string, value?: unknown, options?: Acting): Promise<this>;
  sendMessage(text: string, options?: Acting & { files?: FileRef[] }): Promise<this>;
  /** Completes a call that was made with `ctx.invokeAsync`. */
  callBack(outcome: Callback, options?: Pick<Deciding, 'wait'>): Promise<this>;
  cancel(options?: Acting & Pick<CancelRequest, 'reason'>): Promise<this>;
  /** The bytes of a file, such as one in the result. It throws unless the person may read it. */
  readFile(file: FileRef, options?: Acting): Promise<Buffer>;
  /** Moves the clock by a span or to a time, by default to the nearest deadline. Whatever falls due on the way runs. */
  fastForward(until?: string | Date): Promise<this>;
}

interface Setup {
  driver: Driver;
  people: People;
  requester: SignedIn;
}

type Seen = Pick<TestMission, 'calls' | 'modelRequests'>;

/** Runs a submitted mission until it is idle. Call it inside `driver.serialized`. */
export async function openMission({ driver, people, requester }: Setup, id: string, seen: Seen): Promise<TestMission> {
  const { db, calendars } = driver.engine;
  const mission = { ...seen } as TestMission;
  const person = async ({ as }: Acting) => (as === undefined ? requester : people.signIn(as));

  async function settle(untilMs?: number) {
    await driver.settle(untilMs);
    return Object.assign(mission, await getMission(db, requester, id), { ledger: await readEntries(db, id, {}) });
  }

  const act = (change: () => Promise<unknown>) => driver.serialized(() => change().then(() => settle()));

  const decide = (fits: Wait['kind'][], request: DecisionRequest, { as, wait: wanted, comment }: Deciding) =>
    act(async () => {
      const wait = choose(mission, `to ${request.decision}`, ({ kind }) => fits.includes(kind), wanted);
      const caller = await (as === undefined ? people.signInOwner(wait) : people.signIn(as));
      const edit = await withTestFiles(driver.engine, caller, request, () =>
        decideWait(db, caller, wait.id, { ...request, comment, revision: wait.revision }),
      );
      if (!edit) return;
      await settle();
      const { verdict } = await readVerdict(db, edit.missionId, wait.id, edit.seq);
      if (verdict?.kind === 'wait.refused') throw Problem.invalid(verdict.errors);
    });

  const methods: Omit<TestMission, keyof StoredMission | keyof Seen | 'ledger'> = {
    approve: ({ input, ...options } = {}) =>
      decide(['approval'], { decision: 'approve', ...(input !== undefined && { input }) }, options),
    reject: (options = {}) => decide(['approval', 'answer', 'event'], { decision: 'reject' }, options),
    answer: (value, options = {}) => decide(['answer', 'blocked'], { decision: 'answer', value }, options),
    sendEvent: (name, value = null, options = {}) =>
      act(async () => {
        const wait = mission.waits.find(({ kind, label }) => kind === 'event' && label === name);
        const caller = await (wait && options.as === undefined ? people.signInOwner(wait) : person(options));
        await withTestFiles(driver.engine, caller, value, () =>
          sendEvent(db, caller, wait?.missionId ?? id, name, value),
        );
      }),
    sendMessage: (text, options = {}) =>
      act(async () => {
        const caller = await person(options);
        await getMissionRow(db, caller, id);
        await withTestFiles(driver.engine, caller, options.files, () =>
          deliverMessage(db, caller, id, { text, files: options.files }),
        );
      }),
    callBack: (outcome, { wait: wanted } = {}) =>
      act(async () => {
        const { missionId, of = '' } = choose(mission, 'for a callback', ({ kind }) => kind === 'callback', wanted);
        await withTestFiles(driver.engine, requester, outcome, async () =>
          completeCall(db, (await callbackToken(db, missionId, of)) ?? '', outcome, requester),
        );
      }),
    cancel: ({ reason, ...options } = {}) => act(async () => cancelMission(db, await person(options), id, { reason })),
    readFile: (file, options = {}) =>
      driver.serialized(async () => readTestFile(driver.engine, await person(options), file)),
    fastForward: (until) =>
      driver.serialized(async () => {
        const text = until instanceof Date ? until.toISOString() : (until ?? nearestDeadline(mission));
        const { error } = Deadline.safeParse(text);
        if (error) throw new TypeError(`fastForward: "${text}" ${error.issues[0]?.message}.`);
        return settle(timeAfter(Date.now(), text, calendars.default ?? DEFAULT_CALENDAR));
      }),
  };
  // The methods are not enumerable, so that a failed assertion prints only the mission's data.
  for (const [name, value] of Object.entries(methods)) Object.defineProperty(mission, name, { value });
  return settle();
}

function choose(mission: TestMission, purpose: string, fits: (wait: Wait) => boolean, wanted: Deciding['wait']): Wait {
  const isWanted = ({ id, label }: Wait) =>
    !wanted || (typeof wanted === 'string' ? wanted === label : wanted.id === id);
  const wait = mission.waits.find((each) => fits(each) && isWanted(each));
  if (wait) return wait;
  const name = wanted ? ` ${typeof wanted === 'string' ? wanted : wanted.id}` : '';
  throw new Error(`There is no wait${name} ${purpose}. ${describeStatus(mission)}`);
}

function nearestDeadline(mission: TestMission): string {
  const [nearest] = mission.waits.flatMap(({ deadline }) => deadline ?? []).sort();
  if (!nearest) throw new Error(`There is no deadline to go to. ${describeStatus(mission)}`);
  return nearest;
}

function describeStatus({ status, error, waits }: TestMission): string {
  return [`The mission is ${status}.`, error?.message ?? [], waits.map(describeTerms)].flat().join('\n');
}
