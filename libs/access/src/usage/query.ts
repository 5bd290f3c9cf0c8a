import { type Fields, invalidRequest } from '#core';
import { DAY_MS, dayOf } from '#store';
import { refuseOthers, text } from '../management/input.js';

const LABELS = ['key', 'team', 'model'] as const;
export const DIMENSIONS = ['day', ...LABELS] as const;
export type Dimension = (typeof DIMENSIONS)[number];

const DEFAULT_DAYS = 30;

export interface UsageQuery {
  /** Days since 1970. Both are included. */
  from: number;
  to: number;
  groupBy: Dimension[];
  filters: [label: (typeof LABELS)[number], wanted: string][];
  format: 'json' | 'csv';
}

export function readUsageQuery(query: Fields): UsageQuery {
  refuseOthers(query, ['from', 'to', 'group_by', 'format', ...LABELS]);
  const { format = 'json' } = query;
  if (format !== 'json' && format !== 'csv') throw invalidRequest('format', "must be 'json' or 'csv'");
  const [first, last] = ['from', 'to'].map((param) => (param in query ? dayIn(query[param], param) : undefined));
  const to = last ?? Math.max(dayOf(Date.now()), first ?? 0);
  const from = first ?? to - DEFAULT_DAYS + 1;
  if (from > to) throw invalidRequest('from', "must not be after 'to'");
  const filters: UsageQuery['filters'] = LABELS.filter((label) => label in query).map((label) => [
    label,
    text(query[label], label),
  ]);
  return { from, to, groupBy: dimensionsIn(query['group_by']), filters, format };
}

export function dateOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

function dayIn(value: unknown, param: string): number {
  const day = dayOf(Date.parse(String(value)));
  // Parsing alone would take 30 February for a day in March.
  if (Number.isNaN(day) || dateOf(day) !== value) throw invalidRequest(param, 'must be a date such as 2030-01-31');
  return day;
}

/** With commas between them, or with the parameter repeated. */
function dimensionsIn(value: unknown = ''): Dimension[] {
  const names = String(value)
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  return [...new Set(names)].map((name) => {
    const dimension = DIMENSIONS.find((known) => known === name);
    if (!dimension)
      throw invalidRequest('group_by', `has '${name.slice(0, 64)}', and takes any of: ${DIMENSIONS.join(', ')}`);
    return dimension;
  });
}
