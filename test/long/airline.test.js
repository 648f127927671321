import { replayAirlineRuns } from '../turns/airline.js';

replayAirlineRuns((all) => all);
