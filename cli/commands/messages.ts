import type { Command } from 'commander';
import { describeFile } from '../../runtime/files.ts';
import { repeated } from '../arguments.ts';
import { connect } from '../connect.ts';
import { command, type ListOptions, type OutputOptions, print, printPage } from '../output.ts';
import { uploadAll } from '../transfer.ts';

interface SendOptions extends OutputOptions {
  file?: string[];
  thread?: string;
  channel?: string;
  new?: boolean;
  automatic?: boolean;
  idempotencyKey?: string;
}

export function messagesCommands(program: Command): void {
  const messages = program.command('messages').description('talk to missions on their threads');

  command(messages, 'send <text...>', 'follow up on a mission, answer its question, or start one')
    .option('--file <path>', 'attach a file; may be repeated', repeated)
    .option('--thread <id>', 'the thread that it belongs to; found from the text by default')
    .option('--channel <name>', 'chooses the agent for a new subject')
    .option('--new', 'start a mission, whatever is open')
    .option('--automatic', 'a program wrote it, so it answers and starts nothing')
    .option('--idempotency-key <key>', 'makes the command safe to repeat')
    .action(async (words: string[], options: SendOptions) => {
      const { thread: threadId, channel, new: newSubject, automatic, idempotencyKey } = options;
      const client = await connect();
      const files = options.file && (await uploadAll(client, options.file));
      const message = { text: words.join(' '), files, threadId, channel, newSubject, automatic };
      const sent = await client.messages.send(message, { idempotencyKey });
      const started = `Started mission ${sent.missionId} on thread ${sent.threadId}.`;
      print(options, sent, () => sent.reply ?? (automatic ? 'No agent was given it.' : started));
    });

  command(messages, 'list <thread>', "print a thread's conversation, oldest first")
    .option('--limit <count>', 'at most this many')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (threadId: string, { json, ...page }: ListOptions) => {
      const listed = await (await connect()).messages.list(threadId, page);
      const items = listed.items.map(({ files = [], ...each }) => ({
        ...each,
        text: [each.text, ...files.map((file) => `[${describeFile(file)}]`)].join(' '),
      }));
      printPage({ json }, json ? listed : { ...listed, items }, ['at', 'kind', 'by', 'text']);
    });
}
