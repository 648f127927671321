import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { command, type ListOptions, type OutputOptions, print, printPage } from '../output.ts';

interface SendOptions extends OutputOptions {
  thread?: string;
  channel?: string;
  new?: boolean;
  idempotencyKey?: string;
}

export function messagesCommands(program: Command): void {
  const messages = program.command('messages').description('talk to missions on their threads');

  command(messages, 'send <text...>', 'follow up on a mission, answer its question, or start one')
    .option('--thread <id>', 'the thread that it belongs to; found from the text by default')
    .option('--channel <name>', 'chooses the agent for a new subject')
    .option('--new', 'start a mission, whatever is open')
    .option('--idempotency-key <key>', 'makes the command safe to repeat')
    .action(async (words: string[], options: SendOptions) => {
      const { thread: threadId, channel, new: newSubject, idempotencyKey } = options;
      const message = { text: words.join(' '), threadId, channel, newSubject };
      const sent = await (await connect()).messages.send(message, { idempotencyKey });
      print(options, sent, () => sent.reply ?? `Started mission ${sent.missionId} on thread ${sent.threadId}.`);
    });

  command(messages, 'list <thread>', "print a thread's conversation, oldest first")
    .option('--limit <count>', 'at most this many')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (threadId: string, { json, ...page }: ListOptions) => {
      printPage({ json }, await (await connect()).messages.list(threadId, page), ['at', 'kind', 'by', 'text']);
    });
}
