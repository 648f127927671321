import { replayAirlineRuns } from './airline.js';

replayAirlineRuns((all) =>
  [true, false].flatMap((reusesId) => all.filter((run) => run.reusesId === reusesId).slice(0, 3)),
);
