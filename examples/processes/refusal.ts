import { StepError } from 'godwit';

/** Whether people said no, or said nothing in time. Any other error is a fault, and should fail the mission. */
export function isRefusal(error: unknown): error is StepError {
  return error instanceof StepError && ['rejected', 'expired'].includes(error.code);
}
