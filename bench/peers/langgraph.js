// With `durability: 'sync'`, each checkpoint is stored before the next step begins. The state holds only the latest
// result: a growing list of them would be written again at every step.
import { Annotation, END, START, StateGraph } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { serveRounds, work } from '../speed/contender.js';

const checkpointer = PostgresSaver.fromConnString(process.env.DATABASE_URL);
await checkpointer.setup();

const State = Annotation.Root({ each: Annotation, left: Annotation, chars: Annotation, result: Annotation });
const graph = new StateGraph(State)
  .addNode('work', async ({ each, left, chars }) => {
    const result = await work(each);
    return { result, left: left - 1, chars: chars + result.length };
  })
  .addEdge(START, 'work')
  .addConditionalEdges('work', ({ left }) => (left > 0 ? 'work' : END))
  .compile({ checkpointer });

serveRounds(async ({ steps, ...each }) => {
  const options = { configurable: { thread_id: crypto.randomUUID() }, durability: 'sync', recursionLimit: steps + 10 };
  return (await graph.invoke({ each, left: steps, chars: 0 }, options)).chars;
});
