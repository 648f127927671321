/** What is known of models and hosts by their names. Each rule only picks a default, which a setting overrides. */

const OPENAI_HOST = /(^|\.)(openai\.com|openai\.azure\.(com|us)|cognitiveservices\.azure\.com)$/;
const OPENAI_REASONER = /^(o\d|gpt-[5-9])/;
/** From GPT-5.6 on, Chat Completions refuses tools to a model that reasons. */
const NEEDS_RESPONSES = /^gpt-(5\.([6-9]|\d\d)|[6-9])/;
const NEVER_THINKS = /(^|[/:])(gpt-[34]|chatgpt|claude-3-(?!7))|-chat(-latest)?$/i;
const THINKS =
  /(^|\/)o\d|gpt-([5-9]|oss)|claude|gemini-(?!1|2\.0)|grok-[4-9]|qwen3|qwq|glm-|kimi|minimax|magistral|deepseek-(r|v[4-9])|reason|think/i;

/** `scripted` is the model of `godwit/testing`. */
const OPENAI_READS_FILES =
  /(^|\/)((chat)?gpt-(4o|4\.\d|[5-9])(?!.*(audio|realtime|search))|o(?![13]-(mini|preview))\d|scripted$)/i;
const SEES_IMAGES = /claude|gemini|gemma-?[3-9]|grok-[4-9]|llama-?4|llava|pixtral|vision|vl\b/i;

const OUTPUT_TOKENS = { plain: 4096, thinking: 16_384 };

interface Named {
  model: string;
  baseUrl?: string;
}

/** OpenAI or Azure OpenAI. */
function isOpenAiHost(baseUrl: string | undefined): boolean {
  return !baseUrl || OPENAI_HOST.test(new URL(baseUrl).hostname);
}

export function takesMaxCompletionTokens({ model, baseUrl }: Named): boolean {
  return isOpenAiHost(baseUrl) || OPENAI_REASONER.test(model);
}

/** Azure's older addresses, which name a deployment, serve only Chat Completions. */
export function prefersResponses({ model, baseUrl }: Named): boolean {
  return !baseUrl?.includes('/openai/deployments/') && (isOpenAiHost(baseUrl) || NEEDS_RESPONSES.test(model));
}

export function neverThinks(model: string): boolean {
  return NEVER_THINKS.test(model);
}

/** Gemini 3 and later. */
export function needsThoughtSignatures(model: string): boolean {
  return /gemini-(?![12]\b)/i.test(model);
}

/** Compatible servers take images at most: some refuse a PDF, and some drop it with no error. */
export function defaultAccepts({ api, model }: Named & { api: string }): ('image' | 'pdf')[] {
  if ((api === 'anthropic' ? /claude|^scripted$/i : OPENAI_READS_FILES).test(model)) return ['image', 'pdf'];
  return SEES_IMAGES.test(model) ? ['image'] : [];
}

/** The most that one image costs, once its provider has shrunk it. */
export function defaultImageTokens(model: string): number {
  // Claude charges at most 4,784 tokens for an image.
  if (/claude/i.test(model)) return 4800;
  // This model charges 2,833 tokens, plus 5,667 for each of up to 8 tiles.
  if (/gpt-4o-mini/i.test(model)) return 48_200;
  // At `detail: high`, OpenAI charges for up to 2,500 patches, at up to 2.46 tokens each.
  // Other models get the bound of Qwen's open models, which is 16,384 tokens.
  return OPENAI_READS_FILES.test(model) ? 6200 : 16_400;
}

/** Thinking counts as output. Unknown models on Chat Completions get less: small servers refuse a limit above their own. */
export function defaultOutputTokens(settings: Named & { api: string; contextWindow?: number }): number {
  const { api, model, contextWindow = Infinity } = settings;
  const thinks = !neverThinks(model) && (api !== 'openai' || THINKS.test(model));
  const room = Math.min(OUTPUT_TOKENS.thinking, Math.floor(contextWindow / 4));
  return Math.max(OUTPUT_TOKENS.plain, thinks ? room : 0);
}
