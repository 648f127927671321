export { desk } from './desk.ts';
export { leaveCorrection } from './leave-correction.ts';
export { purchase } from './purchase.ts';
export { siteTransfer } from './site-transfer.ts';
