import { setImmediate as otherWork } from 'node:timers/promises';
import { addTotals, type Series, type SeriesUsage, type Totals } from '#store';
import { type Format, FORMATS } from './formats.js';
import { dateOf, type UsageQuery } from './query.js';

/** A year by day and key is a great many rows, so they are written a few at a time. */
const ROWS_AT_ONCE = 1000;

/** What has the same key, team and model, as far as those were asked for. */
interface Group {
  series: Series;
  /** With one entry, unless days were asked for. */
  byDay: Map<number, Totals>;
  /** Its names as they are written, on either side of the day. */
  cells?: [before: string, after: string];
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
    const format = FORMATS[this.query.format];
    yield format.head(this.query.groupBy);
    for (const rows of this.batches(format)) {
      yield rows;
      await otherWork();
    }
    if (format.tail) yield format.tail;
  }

  private *batches(format: Format): Generator<string> {
    const groups = [...this.groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
    const days = new Set<number>();
    for (const { byDay } of groups) for (const day of byDay.keys()) days.add(day);
    let rows = '';
    let count = 0;
    for (const day of [...days].sort((a, b) => a - b)) {
      const date = this.query.groupBy.includes('day') ? format.cell('day', dateOf(day)) : '';
      for (const group of groups) {
        const totals = group.byDay.get(day);
        if (!totals) continue;
        const [before, after] = (group.cells ??= this.cellsOf(group.series, format));
        rows += (count > 0 ? format.betweenRows : '') + format.row(before + date + after, totals);
        if (++count % ROWS_AT_ONCE > 0) continue;
        yield rows;
        rows = '';
      }
    }
    if (rows) yield rows;
  }

  private cellsOf(series: Series, format: Format): [before: string, after: string] {
    const { groupBy } = this.query;
    const cells = groupBy.map((dimension) => (dimension === 'day' ? '' : format.cell(dimension, series[dimension])));
    const dayAt = Math.max(0, groupBy.indexOf('day'));
    return [cells.slice(0, dayAt).join(''), cells.slice(dayAt).join('')];
  }
}
