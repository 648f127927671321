import { z } from 'zod';
import { MAX_QUERY, SearchHit, SearchResult } from '../../domain/document.ts';
import { defineAgent } from '../agent.ts';
import { docsSearch } from '../document-tools.ts';
import { defineAction, defineFact, planner } from '../planner/index.ts';
import { quoteAnswer } from './answer.ts';
import { Intent, readIntent } from './intent.ts';
import { InquiryResult } from './result.ts';

export { Citation, InquiryResult } from './result.ts';

const Question = z.string().max(MAX_QUERY).regex(/\S/, 'must not be blank');

const question = defineFact('question', Question);
const intent = defineFact('intent', Intent);
const plan = defineFact('plan', z.object({ searches: z.array(z.string()) }));
const evidence = defineFact('evidence', z.array(SearchHit));
const result = defineFact('result', InquiryResult);

/** Costly enough that an action which uses a model, where there is one, can undercut it. */
const MODEL_FREE_COST = 10;
const SEARCH_SIZE = { limit: 12, perDocument: 4 };

const readKeywords = defineAction({
  name: 'read-keywords',
  needs: [question],
  gives: [intent],
  cost: MODEL_FREE_COST,
  run: (_ctx, facts) => ({ intent: readIntent(facts.question) }),
});

const planSearches = defineAction({
  name: 'plan-searches',
  needs: [intent],
  gives: [plan],
  cost: MODEL_FREE_COST,
  run: (_ctx, facts) => ({
    plan: { searches: facts.intent.parts.map((part) => part.keywords.join(' ').slice(0, MAX_QUERY)) },
  }),
});

const searchDocuments = defineAction({
  name: 'search-documents',
  needs: [plan],
  gives: [evidence],
  cost: MODEL_FREE_COST,
  async run(ctx, facts) {
    const searches = facts.plan.searches.map((query) => ctx.invoke(docsSearch, { query, ...SEARCH_SIZE }));
    return { evidence: (await Promise.all(searches)).flatMap((reply) => SearchResult.parse(reply).items) };
  },
});

const quoteSentences = defineAction({
  name: 'quote-sentences',
  needs: [intent, evidence],
  gives: [result],
  cost: MODEL_FREE_COST,
  run: (_ctx, facts) => ({ result: quoteAnswer(facts.intent, facts.evidence) }),
});

export const inquiry = defineAgent({
  name: 'inquiry',
  version: '1',
  description: "Answers a question from the company's documents, with citations.",
  input: z.object({ question: Question }),
  tools: [docsSearch],
  ...planner({
    given: [question],
    goal: result,
    actions: [readKeywords, planSearches, searchDocuments, quoteSentences],
  }),
});
