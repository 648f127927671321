import type { ControlRequest } from '../domain/mission/control.ts';
import type { SubmittedMission } from '../domain/mission/mission.ts';
import type { Schedule, Tick } from '../domain/schedules/schedule.ts';
import { type Http, type Once, once, type PageOptions, path } from './http.ts';

export function schedulesClient(http: Http) {
  const control =
    (verb: 'pause' | 'resume') =>
    (name: string, body: ControlRequest = {}, options?: Once) =>
      http.json<Schedule>('POST', path`/v1/schedules/${name}/${verb}`, { body, headers: once(options) });
  return {
    list: (options: PageOptions = {}) => http.list<Schedule>('/v1/schedules', options),
    get: (name: string) => http.json<Schedule>('GET', path`/v1/schedules/${name}`),
    /** Newest first. */
    ticks: (name: string, options: PageOptions = {}) => http.list<Tick>(path`/v1/schedules/${name}/ticks`, options),
    pause: control('pause'),
    resume: control('resume'),
    /** The new mission. If the schedule allows no overlap and has one open, that one, marked `existing`. */
    run: (name: string, options?: Once) =>
      http.json<SubmittedMission>('POST', path`/v1/schedules/${name}/run`, { headers: once(options) }),
  };
}
