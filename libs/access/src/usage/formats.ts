// How the rows of a usage report are written. They are put together from text, so that a name is escaped only once.
import { stringify } from 'csv-stringify/sync';
import type { Totals } from '#store';
import { tidy } from '../limits.js';
import type { Dimension, UsageQuery } from './query.js';

export interface Format {
  head(groupBy: readonly Dimension[]): string;
  /** With the comma that follows it. */
  cell(dimension: Dimension, name: string | undefined): string;
  row(cells: string, totals: Totals): string;
  betweenRows: string;
  tail: string;
}

/** A name that begins as a formula does is escaped, and one that holds another dialect's separator is quoted. */
const CSV = { escape_formulas: true, quoted_match: /[;\t\r\n]/, eof: false } as const;

export const FORMATS: Record<UsageQuery['format'], Format> = {
  json: {
    head: () => '{"data":[',
    cell: (dimension, name) => `"${dimension}":${JSON.stringify(name ?? null)},`,
    row: (cells, { requests, failed, promptTokens, completionTokens, cost }) =>
      `{${cells}"requests":${requests},"failed":${failed},"prompt_tokens":${promptTokens},` +
      `"completion_tokens":${completionTokens},"spend":${tidy(cost)}}`,
    betweenRows: ',',
    tail: ']}',
  },
  csv: {
    head: (groupBy) => `${[...groupBy, 'requests,failed,prompt_tokens,completion_tokens,spend'].join(',')}\n`,
    cell: (_dimension, name) => `${stringify([[name]], CSV)},`,
    row: (cells, { requests, failed, promptTokens, completionTokens, cost }) =>
      `${cells}${requests},${failed},${promptTokens},${completionTokens},${tidy(cost)}\n`,
    betweenRows: '',
    tail: '',
  },
};
