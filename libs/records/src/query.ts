import { type Fields, FINDING_KINDS, invalidRequest } from '#core';
import { ATTEMPT_RESULTS, type Outcome, OUTCOMES } from '#telemetry';
import type { Entry } from './entry.js';

const LIMITS = { usual: 50, most: 500 };
const CURSOR = /^\d{4}-[\d\-T:.]+Z_\w+$/;

interface Filter {
  /** An entry passes if one of these is wanted. */
  valuesOf(entry: Entry): (string | null)[];
  /** Absent if it takes any text. With these, it takes several. */
  choices?: readonly string[];
}

export const FILTERS: Record<string, Filter> = {
  id: { valuesOf: ({ id, client_request_id }) => [id, client_request_id] },
  client_request_id: { valuesOf: ({ client_request_id }) => [client_request_id] },
  model: { valuesOf: ({ model, attempts }) => [model, ...attempts.flatMap((one) => [one.model, one.matched])] },
  deployment: { valuesOf: ({ attempts }) => attempts.map(({ deployment }) => deployment) },
  key: { valuesOf: ({ key }) => [key] },
  team: { valuesOf: ({ team }) => [team] },
  outcome: { valuesOf: ({ outcome }) => [outcome], choices: OUTCOMES },
  result: { valuesOf: ({ attempts }) => attempts.map(({ result }) => result), choices: ATTEMPT_RESULTS },
  kind: {
    valuesOf: ({ attempts }) => attempts.flatMap(({ findings }) => findings.map(({ kind }) => kind)),
    choices: FINDING_KINDS,
  },
};

const PARAMETERS = [...Object.keys(FILTERS), 'q', 'from', 'to', 'limit', 'cursor'];

export interface Query {
  outcomes: readonly Outcome[];
  matches: (entry: Entry) => boolean;
  limit: number;
}

/** Entries sort by this, and a page goes on from it. */
export const cursorOf = ({ time, id }: Entry): string => `${time}_${id}`;

/** The query string of `GET /requests`. An empty parameter, as a form sends it, asks for nothing. */
export function readQuery(query: Fields): Query {
  const given = new Map(Object.entries(query).filter(([, value]) => value !== ''));
  const tests = [...given].flatMap(([name, value]) => (name === 'limit' ? [] : testFor(name, value)));
  const limit = Number(given.get('limit') ?? LIMITS.usual);
  if (!Number.isInteger(limit) || limit < 1 || limit > LIMITS.most) {
    throw invalidRequest('limit', `must be a whole number from 1 to ${LIMITS.most}`);
  }
  const wanted = given.has('outcome') ? choicesIn(given.get('outcome'), 'outcome', OUTCOMES) : OUTCOMES;
  return {
    outcomes: OUTCOMES.filter((outcome) => wanted.includes(outcome)),
    matches: (entry) => tests.every((test) => test(entry)),
    limit,
  };
}

function testFor(name: string, value: unknown): Query['matches'] {
  if (!PARAMETERS.includes(name)) {
    const problem = `is not a filter. This route takes: ${PARAMETERS.join(', ')}`;
    throw invalidRequest(name.slice(0, 64), problem, 'unsupported_parameter');
  }
  const filter = FILTERS[name];
  if (filter) {
    const wanted: unknown[] = filter.choices ? choicesIn(value, name, filter.choices) : [value].flat();
    return (entry) => filter.valuesOf(entry).some((one) => wanted.includes(one));
  }
  if (typeof value !== 'string') throw invalidRequest(name, 'must be given once');
  if (name === 'q') {
    const words = value.toLowerCase().split(/\s+/);
    return (entry) => {
      const text = searchedIn(entry);
      return words.every((word) => text.includes(word));
    };
  }
  if (name === 'cursor') {
    if (!CURSOR.test(value)) throw invalidRequest(name, "must be the 'next_cursor' of the page before");
    return (entry) => cursorOf(entry) < value;
  }
  const time = timeIn(value, name);
  return name === 'from' ? (entry) => entry.time >= time : (entry) => entry.time <= time;
}

/** With commas between them, or with the parameter repeated. */
function choicesIn(value: unknown, name: string, choices: readonly string[]): string[] {
  const words = String(value).split(/\s*,\s*/);
  const other = words.find((word) => !choices.includes(word));
  if (other === undefined) return words;
  throw invalidRequest(name, `has '${other.slice(0, 64)}', and takes any of: ${choices.join(', ')}`);
}

function searchedIn(entry: Entry): string {
  const causes = entry.attempts.flatMap(({ cause, findings }) => [cause, ...findings.map((one) => one.function)]);
  const values = Object.values(FILTERS).flatMap((filter) => filter.valuesOf(entry));
  return [...values, entry.code, ...causes].join('\n').toLowerCase();
}

/** In UTC, unless it names a zone. A date alone is the whole of that day. */
function timeIn(text: string, name: string): string {
  // A `+` that was not escaped arrives as a space.
  const parts = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::[\d.]+)?)(Z|[-+ ]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const [, date, clock = name === 'to' ? '23:59:59.999' : '00:00', zone = 'Z'] = parts;
  const time = new Date(`${date}T${clock}${zone.replace(' ', '+')}`);
  if (!date || Number.isNaN(time.getTime())) throw invalidRequest(name, 'must be a time such as 2030-01-31T12:00:00Z');
  return time.toISOString();
}
