import type { Scorer } from 'godwit';

export const brief: Scorer = ({ steps }) => ({ passed: steps.length <= 2, value: steps.length });
export const never: Scorer = () => undefined;
