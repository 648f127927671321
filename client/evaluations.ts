import type { CaseResult, Evaluation, Report, Verdict } from '../domain/evaluation/report.ts';
import { type Http, type PageOptions, path } from './http.ts';

/** Well within the API's limits on one request. */
const PIECE = { results: 100, characters: 500_000 };

export function evaluationsClient(http: Http) {
  return {
    /** Safe to repeat. Returns the places of the results that were left out, since their missions have been erased. */
    async store({ id, results, ...summary }: Report): Promise<{ erased: number[] }> {
      await http.json('PUT', path`/v1/evaluations/${id}`, { body: summary });
      const erased: number[] = [];
      let [piece, characters] = [[] as CaseResult[], 0];
      for (const result of results) {
        characters += JSON.stringify(result).length;
        const isFull = piece.push(result) === PIECE.results || characters > PIECE.characters;
        if (!isFull && result !== results.at(-1)) continue;
        const body = { results: piece };
        erased.push(
          ...(await http.json<{ erased: number[] }>('POST', path`/v1/evaluations/${id}/results`, { body })).erased,
        );
        [piece, characters] = [[], 0];
      }
      return { erased };
    },
    list: (page: PageOptions = {}) => http.list<Evaluation>('/v1/evaluations', page),
    get: (id: string) => http.json<Evaluation>('GET', path`/v1/evaluations/${id}`),
    /** Worst first. */
    results: (id: string, filter: { verdict?: Verdict } & PageOptions = {}) =>
      http.list<CaseResult>(path`/v1/evaluations/${id}/results`, filter),
    remove: (id: string) => http.json<void>('DELETE', path`/v1/evaluations/${id}`),
  };
}
