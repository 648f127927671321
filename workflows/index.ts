export { mission } from './mission.ts';
export { tick } from './tick.ts';
