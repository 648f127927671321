// Both intervals count cases and not runs, since the runs of one case are not independent.
import type { Estimate } from './report.ts';

/** For 95% confidence. */
const Z = 1.96;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** The mean of the cases' pass rates, with Wilson's interval. */
export function passRate(rates: number[]): Estimate {
  const n = rates.length;
  const value = sum(rates) / n;
  const centre = (value + Z ** 2 / (2 * n)) / (1 + Z ** 2 / n);
  const half = (Z * Math.sqrt((value * (1 - value)) / n + Z ** 2 / (4 * n ** 2))) / (1 + Z ** 2 / n);
  return { value, low: Math.max(centre - half, 0), high: Math.min(centre + half, 1) };
}

/**
 * The mean of the cases' changes in pass rate, with Agresti and Min's interval for matched pairs. It adds half a case to
 * each of the four outcomes, so that a few cases which all agree do not give an interval of no width.
 */
export function pairedChange(changes: number[]): Estimate {
  const n = changes.length + 2;
  const centre = sum(changes) / n;
  const half = Z * Math.sqrt(((sum(changes.map((change) => change ** 2)) + 1) / n - centre ** 2) / n);
  return { value: sum(changes) / changes.length, low: Math.max(centre - half, -1), high: Math.min(centre + half, 1) };
}
