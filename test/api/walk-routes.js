/** In everything of Ann's, so that a reply which gives any of it away is noticed. */
export const SECRET = 'zanzibar';

/**
 * What each caller must get: no key; a key with no role; another member; Ann, a member whose things these are; and
 * someone of another tenant, also called Ann, who has every role there. `TELLS` is a 200 that rightly holds the secret.
 */
export const CALLERS = ['nobody', 'roleless', 'member', 'owner', 'outsider'];
export const TELLS = 'tells';
/** It would change things, so it is left for the end, when each route is called by someone who may. */
export const LATER = 'later';

const PUBLIC = [200, 200, 200, 200, 200];
const ANY_KEY = [401, 200, 200, 200, 200];
const HER_LIST = [401, 200, 200, TELLS, 200];
const HER_THING = [401, 404, 404, TELLS, 404];
const HERS_TO_CHANGE = [401, 404, 404, LATER, 404];
const CONTROL = [401, 404, 404, 403, 404];
const STAFF_LIST = [401, 403, 403, 403, 200];
const STAFF_THING = [401, 403, 403, 403, 404];
const all = (status) => CALLERS.map(() => status);
const rpc = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });
export const chatting = (id) => ({ id, messages: [{ role: 'user', parts: [{ type: 'text', text: 'Any news?' }] }] });

/**
 * For each operation, in an order in which they can all succeed: what is expected, and the request. `id`, `name` and
 * `token` fill in the path, and `bearer` replaces the key. `rightful` changes the request for the one call that
 * must succeed.
 */
export const expectations = (the) => ({
  getHealth: [PUBLIC],
  getReadiness: [PUBLIC],
  getMetrics: [PUBLIC],
  getSigningKeys: [PUBLIC],
  getIssuer: [PUBLIC],
  getSession: [PUBLIC],
  startSession: [all(401), { body: { key: 'wrong' }, rightful: { body: { key: the.adminKey } } }],
  endSession: [all(204)],
  // These three exist only under dev or with a provider, where the tests of sign-in call them.
  actAs: [all(404), { body: { subject: null }, rightful: null }],
  beginProviderSignIn: [all(404), { rightful: null }],
  finishProviderSignIn: [all(404), { rightful: null }],
  completeCall: [all(404), { token: the.forgedToken, body: { result: 1 }, rightful: { token: the.token } }],

  getCaller: [ANY_KEY],
  listAgents: [ANY_KEY],
  getWorkers: [ANY_KEY],
  getOverview: [HER_LIST],
  submitMission: [[401, 403, 202, 202, 202], { body: { agent: 'echo', input: { text: 'Hello' } } }],
  listMissions: [HER_LIST],
  getMission: [HER_THING, { id: the.mission }],
  listEntries: [HER_THING, { id: the.mission }],
  listCheckpoints: [HER_THING, { id: the.mission }],
  listCalls: [[401, 404, 404, 200, 404], { id: the.mission }],
  listFacts: [HER_THING, { id: the.mission }],
  followMission: [HER_THING, { id: the.ended }],
  listObservations: [HER_LIST],
  listFeedback: [HER_THING, { id: the.mission }],
  giveFeedback: [HERS_TO_CHANGE, { id: the.mission, body: { value: 1 } }],
  sendEvent: [HERS_TO_CHANGE, { id: the.mission, name: 'news', body: {} }],
  sendKeyedEvent: [[401, 404, 404, LATER, 202], { body: { name: 'news', key: SECRET } }],
  listThreads: [HER_LIST],
  getThread: [HER_THING, { id: the.thread, rightful: { bearer: the.annKey } }],
  listMessages: [HER_THING, { id: the.thread }],
  // On a thread that one cannot see, a message starts a mission of one's own.
  sendMessage: [[401, 403, 202, LATER, 202], { body: { text: 'What is the status?', threadId: the.thread } }],

  resumeChat: [[401, 204, 204, TELLS, 204], { agent: 'echo', id: the.thread }],
  chat: [[401, 403, 200, LATER, 200], { agent: 'echo', body: chatting(the.thread) }],
  runAgUi: [
    [401, 403, 200, LATER, 200],
    {
      agent: 'echo',
      body: { threadId: the.thread, runId: 'r', messages: [{ id: 'm', role: 'user', content: 'Any news?' }] },
    },
  ],
  // These two refuse inside a 200.
  callA2a: [HER_LIST, { agent: 'mover', body: rpc('GetTask', { id: the.mission }) }],
  callMcp: [HER_LIST, { body: rpc('tools/call', { name: 'mission_status', arguments: { missionId: the.mission } }) }],
  getAgentCard: [PUBLIC, { agent: 'echo' }],
  // It exists only with a provider, where the tests of MCP call it.
  getResourceMetadata: [all(404), { rightful: null }],

  putFile: [[401, 201, 201, 201, 201], { query: { name: 'note.txt' }, file: 'A note' }],
  getFile: [HER_THING, { id: the.file }],
  listFiles: [HER_THING, { id: the.mission }],

  listWaits: [HER_LIST],
  getWait: [HER_THING, { id: the.wait }],
  listEarlierApprovals: [[401, 404, 404, 200, 404], { id: the.wait }],
  reassignWait: [CONTROL, { id: the.wait, body: { owners: ['user:admin'], reason: 'Away' } }],
  decideWait: [CONTROL, { id: the.wait, body: { decision: 'approve' } }],
  createDelegation: [[401, 403, 403, LATER, 422], { body: { to: 'p1', owner: 'ann', until: '1d' } }],
  listDelegations: [ANY_KEY],
  deleteDelegation: [HERS_TO_CHANGE, { id: the.delegation }],

  pauseMission: [CONTROL, { id: the.mission }],
  resumeMission: [CONTROL, { id: the.mission }],
  correctMission: [CONTROL, { id: the.mission, body: { fact: 'place', value: 'Leeds' } }],
  migrateMission: [CONTROL, { id: the.mission }],
  labelMission: [CONTROL, { id: the.mission, body: { labels: { team: 'audit' } } }],
  forkMission: [CONTROL, { id: the.ended }],
  cancelMission: [HERS_TO_CHANGE, { id: the.mission }],

  startBatch: [
    STAFF_LIST.with(4, 202),
    { body: { action: 'resume', filter: { ids: [the.mission] }, reason: 'Audit' } },
  ],
  listBatches: [STAFF_LIST],
  getBatch: [STAFF_THING, { id: the.batch }],
  stopBatch: [STAFF_THING, { id: the.batch }],
  getMissionCase: [STAFF_THING, { id: the.ended }],
  saveCase: [STAFF_THING, { body: { missionId: the.ended, set: 'more' } }],
  listCases: [STAFF_LIST],
  getCase: [STAFF_THING, { id: the.case }],
  removeCase: [STAFF_THING, { id: the.case }],
  putEvaluation: [STAFF_THING.with(4, 409), { id: the.report.id, body: the.report }],
  addEvaluationResults: [STAFF_THING, { id: the.report.id, body: { results: the.report.results } }],
  listEvaluations: [STAFF_LIST],
  getEvaluation: [STAFF_THING, { id: the.report.id }],
  listEvaluationResults: [STAFF_THING, { id: the.report.id }],
  removeEvaluation: [STAFF_THING, { id: the.report.id }],
  listSchedules: [STAFF_LIST],
  getSchedule: [STAFF_THING, { name: 'nightly' }],
  listTicks: [STAFF_THING, { name: 'nightly' }],
  pauseSchedule: [STAFF_THING, { name: 'nightly' }],
  resumeSchedule: [STAFF_THING, { name: 'nightly' }],
  runSchedule: [STAFF_THING, { name: 'nightly' }],
  deliverToTrigger: [all(401), { name: 'hook', body: { text: 'Hello' }, rightful: { bearer: 'a-token' } }],
  listTriggers: [STAFF_LIST],
  listTriggerDeliveries: [STAFF_THING, { name: 'hook' }],
  tryTrigger: [STAFF_THING, { name: 'hook', body: { body: { text: 'Hello' } } }],
  // It needs a platform's signature, with which the tests of chat call it.
  deliverToChannel: [all(401), { name: 'phone', body: { entry: [] }, rightful: null }],
  confirmChannel: [
    all(401),
    { name: 'phone', rightful: { query: { 'hub.mode': 'subscribe', 'hub.verify_token': 'a-word' } } },
  ],
  listChannels: [STAFF_LIST],
  listChatReceipts: [STAFF_THING, { name: 'phone' }],

  listHolds: [STAFF_LIST],
  releaseHold: [STAFF_THING, { id: the.hold }],
  placeHold: [STAFF_THING, { body: { missionId: the.mission, reason: 'Audit' } }],
  listDeliveries: [STAFF_LIST],
  retryDelivery: [STAFF_THING, { id: the.delivery }],
  listCaps: [STAFF_LIST],
  // Each tenant has accounts of its own, so the outsider raises only theirs.
  raiseCap: [STAFF_LIST, { name: 'requester-day', body: { value: 'ann', costUsd: 10 } }],
  eraseMission: [CONTROL, { id: the.ended, body: { copies: true } }],
  getTombstone: [STAFF_THING, { id: the.erased }],

  listDocuments: [HER_LIST],
  getIndex: [ANY_KEY],
  searchDocuments: [HER_LIST, { query: { q: 'plans' } }],
  getDocument: [HER_THING, { id: 'plans.md' }],
  setDocumentReaders: [STAFF_THING, { id: 'plans.md', query: { readers: 'user:ann' } }],
  removeDocument: [STAFF_THING, { id: 'plans.md' }],
  putDocument: [STAFF_LIST, { id: 'plans.md', file: '# Overwritten' }],

  // The directory is open to its whole tenant.
  searchDirectory: [[401, TELLS, TELLS, TELLS, 200]],
  listNames: [[401, TELLS, TELLS, TELLS, 200], { query: { subject: 'p1' } }],
  getEntity: [[401, TELLS, TELLS, TELLS, 404], { id: 'p1' }],
  getEntityGraph: [[401, TELLS, TELLS, TELLS, 404], { id: 'p1' }],
  removeEntity: [STAFF_THING, { id: 'p1' }],
  readColumns: [STAFF_LIST, { file: 'id,name\np1,Read' }],
  importDirectory: [STAFF_LIST, { file: 'id,name\np1,Overwritten' }],

  exportAudit: [STAFF_LIST],
  listChanges: [STAFF_LIST],
  listRoles: [ANY_KEY],
  listKeys: [STAFF_LIST],
  createKey: [all(403).with(0, 401), { body: { subject: 'spy', roles: ['admin'], tenant: 'default' } }],
  revokeKey: [STAFF_THING, { id: the.key }],
});
