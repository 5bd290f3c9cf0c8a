import { setImmediate as otherWork } from 'node:timers/promises';
import { stringify } from 'csv-stringify/sync';
import type { Fields } from '#core';
import { addTotals, type Series, type SeriesUsage, type Totals } from '#store';
import { tidy } from '../limits.js';
import { dateOf, type UsageQuery } from './query.js';

const MEASURES = ['requests', 'failed', 'prompt_tokens', 'completion_tokens', 'spend'];
/** A year by day and key is a great many rows, so they are written a few at a time. */
const ROWS_AT_ONCE = 2000;
/** No name can be taken for a formula, even by a spreadsheet that splits lines at semicolons or tabs. */
const CSV = { escape_formulas: true, quoted_match: /[;\t\r\n]/ } as const;

/** What has the same key, team and model, as far as those were asked for. */
interface Group {
  series: Series;
  /** With one entry, unless days were asked for. */
  byDay: Map<number, Totals>;
}

/** Usage summed as a query asks, in the order of its days and then of its names. */
export class UsageReport {
  private readonly groups = new Map<string, Group>();

  constructor(readonly query: UsageQuery) {}

  add({ series, days }: SeriesUsage): void {
    const { groupBy, filters } = this.query;
    if (filters.some(([label, wanted]) => series[label] !== wanted)) return;
    const name = JSON.stringify(groupBy.map((dimension) => dimension !== 'day' && series[dimension]));
    const group = this.groups.get(name) ?? { series, byDay: new Map<number, Totals>() };
    this.groups.set(name, group);
    const isDaily = groupBy.includes('day');
    for (const totals of days) {
      const day = isDaily ? totals.day : 0;
      const sum = group.byDay.get(day);
      if (sum) addTotals(sum, totals);
      else group.byDay.set(day, totals);
    }
  }

  /** The body of the reply, in pieces. */
  async *text(): AsyncGenerator<string> {
    const isCsv = this.query.format === 'csv';
    const columns = [...this.query.groupBy, ...MEASURES];
    yield isCsv ? stringify([columns], CSV) : '{"data":[';
    let separator = '';
    for (const rows of this.batches()) {
      yield isCsv ? stringify(rows, { ...CSV, columns }) : separator + JSON.stringify(rows).slice(1, -1);
      separator = ',';
      await otherWork();
    }
    if (!isCsv) yield ']}';
  }

  private *batches(): Generator<Fields[]> {
    const groups = [...this.groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
    const days = new Set<number>();
    for (const { byDay } of groups) for (const day of byDay.keys()) days.add(day);
    let rows: Fields[] = [];
    for (const day of [...days].sort((a, b) => a - b)) {
      const date = dateOf(day);
      for (const { series, byDay } of groups) {
        const totals = byDay.get(day);
        if (!totals || rows.push(this.rowOf(date, series, totals)) < ROWS_AT_ONCE) continue;
        yield rows;
        rows = [];
      }
    }
    if (rows.length > 0) yield rows;
  }

  private rowOf(date: string, series: Series, totals: Totals): Fields {
    const row: Fields = {};
    for (const dimension of this.query.groupBy)
      row[dimension] = dimension === 'day' ? date : (series[dimension] ?? null);
    row['requests'] = totals.requests;
    row['failed'] = totals.failed;
    row['prompt_tokens'] = totals.promptTokens;
    row['completion_tokens'] = totals.completionTokens;
    row['spend'] = tidy(totals.cost);
    return row;
  }
}
