import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

export const EXECUTIONS = ['stepwise', 'blackbox'];

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

export const median = (values) => percentile(values, 0.5);

export function spreadOf(timesMs) {
  const [middle, high] = [0.5, 0.95].map((share) => percentile(timesMs, share).toFixed(0));
  return `median ${middle} ms, p95 ${high} ms, of ${timesMs.length}`;
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Calls `work` again and again, `atOnce` at a time, for as long as `more` says so. */
export function keepBusy(atOnce, more, work) {
  async function inTurn() {
    while (more()) await work();
  }
  return Promise.all(Array.from({ length: atOnce }, inTurn));
}

/** From Linux's own count. `VmHWM` is the peak, which no sampling could miss. */
export function megabytes(pid, field) {
  const [, kib] = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return Math.round((kib * 1024) / 1e6);
}

/** Of a process and its children, living or ended. Linux counts hundredths of a second. */
export function processorSeconds(pid) {
  const children = spawnSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? [];
  const ticks = [pid, ...children].flatMap((each) =>
    readFileSync(`/proc/${each}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15),
  );
  return ticks.reduce((sum, each) => sum + Number(each), 0) / 100;
}
