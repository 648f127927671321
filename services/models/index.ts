import type { Model, ModelSettings } from '../../domain/models/model.ts';
import { callAnthropic } from './anthropic.ts';
import { toConversation } from './conversation.ts';
import { Exchange } from './exchange.ts';
import { forward } from './forward.ts';
import { callOpenAi } from './openai.ts';
import { callResponses } from './responses.ts';
import { Offers } from './tool-offers.ts';

const PROVIDERS = { openai: callOpenAi, 'openai-responses': callResponses, anthropic: callAnthropic };

/** One configured model. It is stateless and never retries, since the caller counts the attempts. */
export function createModel(settings: ModelSettings): Model {
  return {
    forward: (request) => forward(settings, request),
    async complete(request, options) {
      const exchange = new Exchange(settings, options);
      try {
        const offers = new Offers(request.tools);
        const reply = await PROVIDERS[settings.api]({
          settings,
          exchange,
          instructions: request.instructions?.trim() ? request.instructions : undefined,
          messages: toConversation(request, offers, settings),
          tools: offers.tools,
          toolChoice: offers.tools.length > 0 ? request.toolChoice : undefined,
          format: request.format,
          withoutReasoning: request.withoutReasoning,
          maxOutputTokens: request.maxOutputTokens,
          onText: options.onText,
        });
        return {
          ...reply,
          calls: reply.calls.flatMap((call) => offers.split(call)).map((call) => offers.unwrap(call)),
        };
      } catch (error) {
        throw exchange.explain(error);
      }
    },
  };
}
