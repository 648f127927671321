import { Problem } from '../domain/base/problem.ts';
import type { Limit } from '../domain/limits/limit.ts';
import type { Manifest } from '../domain/mission/manifest.ts';
import { type Model, type ModelSettings, providerOf } from '../domain/models/model.ts';
import { type ModelSpec, usableModels, withFallbacks } from '../domain/models/turn.ts';
import { modelFromEnvironment } from '../services/models/from-environment.ts';
import { createModel } from '../services/models/index.ts';
import type { Environment } from './config/environment.ts';

export interface ReplacedModel {
  name: string;
  pinned: string;
  configured: string;
}

export function describeModel({ model, api }: ModelSpec): string {
  return `${model} (${api})`;
}

/** The configured models: the specs that missions pin, and the clients for pinned specs. */
export class Models {
  readonly specs: Record<string, ModelSpec>;
  /** With the `default` that the environment gives. */
  readonly settings: Record<string, ModelSettings>;
  readonly #opened = new WeakMap<ModelSpec, Model>();

  constructor(configured: Record<string, ModelSettings>, env: Environment) {
    const fromEnvironment = configured.default ? undefined : modelFromEnvironment(env);
    this.settings = { ...(fromEnvironment && { default: fromEnvironment }), ...configured };
    const specOf = ({
      baseUrl: _url,
      apiKey: _key,
      headers: _headers,
      limit: _limit,
      ...spec
    }: ModelSettings): ModelSpec => spec;
    this.specs = Object.fromEntries(Object.entries(this.settings).map(([name, each]) => [name, specOf(each)]));
    for (const name of Object.keys(this.specs)) this.#checkFallbacks(name);
  }

  get limits(): [name: string, limit: Limit | undefined][] {
    return Object.entries(this.settings).map(([name, { limit }]) => [name, limit]);
  }

  get keys(): string[] {
    return Object.values(this.settings).flatMap(({ apiKey }) => apiKey ?? []);
  }

  /** Throws for a model that uses its provider's default address without a key. */
  assertKeyed(names = Object.keys(this.settings)): void {
    const keyless = Object.entries(this.settings).filter(
      ([name, each]) => names.includes(name) && !(each.baseUrl || each.apiKey || each.headers),
    );
    const errors = keyless.map(([name]) => ({
      field: `models.${name}.apiKey`,
      message: 'is needed without a baseUrl',
    }));
    if (errors.length > 0) throw Problem.invalid(errors);
  }

  /** Throws for a model whose calls a cap could not count. */
  assertPriced(): void {
    const unpriced = Object.keys(this.specs).filter((name) => !this.specs[name]?.price);
    const errors = unpriced.map((name) => ({ field: `models.${name}.price`, message: 'is needed with caps' }));
    if (errors.length > 0) throw Problem.invalid(errors);
  }

  /** Uses the address and key of any entry with the pinned provider and model, or else of the entry with this name. */
  open(name: string, spec: ModelSpec): Model | undefined {
    const named = this.settings[name];
    const all = [named ?? [], Object.values(this.settings)].flat();
    const candidates = all.filter(({ api }) => providerOf(api) === providerOf(spec.api));
    const sameModel = candidates.filter(({ model }) => model === spec.model);
    const deployed =
      sameModel.find(({ api }) => api === spec.api) ?? sameModel[0] ?? candidates.find((each) => each === named);
    if (!deployed) return undefined;
    const { baseUrl, apiKey, headers } = deployed;
    const model = this.#opened.get(spec) ?? createModel({ ...spec, baseUrl, apiKey, headers });
    this.#opened.set(spec, model);
    return model;
  }

  /** The models that a mission of this manifest may call, and that the configuration has since replaced. */
  replacedIn(manifest: Manifest): ReplacedModel[] {
    return usableModels(manifest).flatMap(([name, pinned]) => {
      const configured = this.specs[name];
      const differs = configured && describeModel(configured) !== describeModel(pinned);
      return differs ? { name, pinned: describeModel(pinned), configured: describeModel(configured) } : [];
    });
  }

  #checkFallbacks(name: string): void {
    const last = withFallbacks(this.specs, name).at(-1) ?? name;
    const spec = this.specs[last];
    if (spec && !spec.fallback) return;
    const message = spec ? 'leads round in a circle' : `leads to "${last}", which is not a configured model`;
    throw Problem.invalid([{ field: `models.${name}.fallback`, message }]);
  }
}
