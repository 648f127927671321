import type { ChannelSummary, ChatReceipt } from '../domain/chat/event.ts';
import { type Http, type PageOptions, path } from './http.ts';

export function channelsClient(http: Http) {
  return {
    list: () => http.list<ChannelSummary>('/v1/channels'),

    /** What became of its recent messages and presses, newest first. */
    receipts: (name: string, page: PageOptions = {}) =>
      http.list<ChatReceipt>(path`/v1/channels/${name}/receipts`, page),
  };
}
