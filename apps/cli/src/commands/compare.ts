import { BUILT_IN_ADAPTERS as adapters } from '#engine/backends/adapters';
import { loadConfig } from '#config';
import { whileStarted } from '#plugins';
import { escapeControls } from '#replay';
import {
  BUILT_IN_CONVERSATIONS,
  CAUSES,
  type Comparison,
  type Conversation,
  judge,
  measure,
  type Measures,
  type Plan,
  readConversations,
  stepsOf,
  type Subject,
  subjectAt,
  subjectIn,
} from '../compare/index.js';
import { endWithOutput } from './exit.js';
import { paint, print, warn } from './output.js';

export interface CompareOptions extends Omit<Plan, 'conversations'> {
  config?: string;
  backendKey?: string;
  model?: string;
  modelB?: string;
  conversations?: string[];
  requests?: number;
  json?: boolean;
}

const VERDICTS = {
  equal: { colour: 'green', exitCode: 0, summary: 'B is equal to A in everything that was compared.' },
  different: { colour: 'yellow', exitCode: 2, summary: 'B differs from A, but was not shown to be worse.' },
  worse: { colour: 'red', exitCode: 3, summary: 'B is worse than A.' },
} as const;
const COLOURS = { same: 'green', differs: 'yellow', skipped: 'gray', better: 'green', worse: 'red' } as const;
const CAUSE_NAMES = { template: 'template', parser: 'parser', sampling: 'sampling default', weights: 'weights' };
const MAX_FAULTS_SHOWN = 3;

export async function compareCommand(a: string, b: string, options: CompareOptions): Promise<void> {
  endWithOutput();
  const comparison = await compare(a, b, options, process.stderr);
  print(...(options.json ? [JSON.stringify(comparison, undefined, 2)] : describe(comparison)));
  process.exitCode = VERDICTS[comparison.verdict].exitCode;
}

/** `terminal` is shown the progress, if it is a terminal. */
export async function compare(
  a: string,
  b: string,
  options: CompareOptions,
  terminal?: { isTTY?: boolean; write(text: string): unknown },
): Promise<Comparison> {
  const plan = { ...options, conversations: await conversationsFor(options) };
  const config = options.config === undefined ? undefined : await loadConfig(options.config, { adapters });
  warn(config?.warnings ?? []);
  const find = async (name: string, model: string | undefined): Promise<Subject> =>
    config ? subjectIn(config, name, model) : subjectAt(name, model, options.backendKey?.trim() || undefined);
  const subjects = { A: await find(a, options.model), B: await find(b, options.modelB ?? options.model) };

  const done = { A: 0, B: 0 };
  const show = (line: string): unknown => terminal?.isTTY && terminal.write(`\r\x1b[K${line}`);
  const showProgress = (): unknown => show(`Comparing: A ${done.A}/${stepsOf(plan)}, B ${done.B}/${stepsOf(plan)}`);
  const run = (side: 'A' | 'B'): Promise<Measures> =>
    measure(subjects[side], plan, () => {
      done[side]++;
      showProgress();
    });
  // A server that has both may hold only one model at a time.
  const isOneServer = subjects.A.deployment.url === subjects.B.deployment.url;
  showProgress();
  try {
    return await whileStarted(config?.plugins ?? [], async () =>
      isOneServer ? judge(await run('A'), await run('B')) : judge(...(await Promise.all([run('A'), run('B')]))),
    );
  } finally {
    show('');
  }
}

/** A short list is repeated, each time with other seeds. */
async function conversationsFor({ conversations: files = [], requests }: CompareOptions): Promise<Conversation[]> {
  const own: Conversation[][] = [];
  for (const file of files) own.push(await readConversations(file));
  const given = own.length > 0 ? own.flat() : BUILT_IN_CONVERSATIONS;
  const length = requests ?? Math.max(given.length, BUILT_IN_CONVERSATIONS.length);
  return Array.from({ length }, (_, at) => given[at % given.length] ?? []).flat();
}

export function describe({ verdict, causes, a, b, checks, valid, faults, speed }: Comparison): string[] {
  const heading = (side: string, { model, url, adapter, version }: Comparison['a']): string =>
    `${paint('bold', side)}  ${escapeControls(model)} at ${url} (${[adapter, version].filter(Boolean).join(' ')})`;
  const row = (name: string, status: keyof typeof COLOURS | undefined, detail: string): string =>
    `  ${name.padEnd(10)}${status ? paint(COLOURS[status], status.padEnd(9)) : ' '.repeat(9)}${escapeControls(detail)}`;
  const [low, high] = valid.interval;
  const points = (share: number): string => `${share > 0 ? '+' : ''}${Math.round(100 * share)}`;
  const faultRow = (side: string, counts: Record<string, number>): string[] => {
    const named = Object.entries(counts).map(([fault, count]) => `${count} ${fault}`);
    return named.length > 0 ? [row('', undefined, `${side}: ${named.slice(0, MAX_FAULTS_SHOWN).join(', ')}`)] : [];
  };
  const speedOf = ({ first_token_seconds: first, tokens_per_second: rate }: Comparison['speed']['a']): string =>
    `${first?.toFixed(2) ?? '?'} s to the first token, ${rate?.toFixed(0) ?? '?'} tokens/s`;
  const { colour, summary } = VERDICTS[verdict];
  const cause = causes.length > 0 ? ` Likely cause: ${causes.map((one) => CAUSE_NAMES[one]).join(', ')}.` : '';
  return [
    heading('A', a),
    heading('B', b),
    '',
    ...CAUSES.map((name) => row(name, checks[name].status, checks[name].detail)),
    row(
      'replies',
      high < 0 ? 'worse' : low > 0 ? 'better' : 'same',
      `A ${valid.a} and B ${valid.b} of ${valid.of} valid; B - A is ${points(low)} to ${points(high)} points (99%)`,
    ),
    ...faultRow('A', faults.a),
    ...faultRow('B', faults.b),
    row('speed', undefined, `A: ${speedOf(speed.a)}; B: ${speedOf(speed.b)}`),
    '',
    paint(colour, summary + cause),
  ];
}
