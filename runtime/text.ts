/** For commands, which may not import `domain`. */
export { clip, visible } from '../domain/base/text.ts';
export { describeBar } from '../domain/waits/describe.ts';
