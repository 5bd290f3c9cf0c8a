import { type Check, diagnose, type Examination, type Progress, type Status } from '../doctor/index.js';
import { whileStarted } from '#plugins';
import type { SourceOptions } from './options.js';
import { endWithOutput } from './exit.js';
import { paint, print, warn } from './output.js';
import { loadSource } from './source.js';

export interface DoctorOptions extends SourceOptions {
  model?: string;
  timeout: number;
  json?: boolean;
}

const STATUSES = {
  ok: { colour: 'green', exitCode: 0, summary: 'No fault found.' },
  skipped: {
    colour: 'gray',
    exitCode: 0,
    summary: 'Some checks had to be skipped, so faults may remain. The others passed.',
  },
  mended: { colour: 'cyan', exitCode: 2, summary: 'Faults found, and Telltale repairs them all.' },
  warning: { colour: 'yellow', exitCode: 2, summary: 'No probe failed, but see the warnings.' },
  failed: { colour: 'red', exitCode: 1, summary: 'Some requests will fail until the faults are fixed.' },
} as const satisfies Record<Status, unknown>;

const MAX_TEXT_CHARS = 400;

export async function doctor({ model, timeout, json, ...source }: DoctorOptions): Promise<void> {
  endWithOutput();
  const config = await loadSource(source);
  warn(config.warnings);
  const diagnosis = await whileStarted(config.plugins, () =>
    diagnose(config, { model, timeout, progress: json ? undefined : TABLE }),
  );
  const { colour, exitCode, summary } = STATUSES[diagnosis.status];
  print(json ? JSON.stringify(diagnosis, undefined, 2) : paint(colour, summary));
  process.exitCode = exitCode;
}

/** Each row begins when its check does, so that the last line shows what is being waited for. */
const TABLE: Progress = {
  begin: ({ model, url }) => print(`${paint('bold', printable(model))} at ${url}`),
  checking: (check) => process.stdout.write(`  ${check.padEnd(15)}`),
  checked: ({ status, detail }) => print(paint(STATUSES[status].colour, status.padEnd(9)) + printable(detail)),
  end: (examination) => print(...adviceOn(examination), ...settingsIn(examination), ''),
};

/** A fault that several checks met is told of once. */
function adviceOn({ checks }: Examination): string[] {
  const advice = ({ check, faults }: Check): string[] =>
    faults.map(({ kind = check, cure, meanwhile }) =>
      ['', `  ${paint('bold', kind)}`, `    Fix        ${printable(cure)}`, `    Meanwhile  ${meanwhile}`].join('\n'),
    );
  return [...new Set(checks.flatMap(advice))];
}

/** Not indented, so that they can be pasted as they are. */
function settingsIn({ checks }: Examination): string[] {
  return checks.flatMap(({ config }) => (config ? ['', '# Learned from the template:', config.trimEnd()] : []));
}

/** A server's words stay on their line, and cannot steer the terminal. */
function printable(text: string): string {
  const line = text.replace(/[\p{Cc}\s]+/gu, ' ');
  return line.length > MAX_TEXT_CHARS ? `${line.slice(0, MAX_TEXT_CHARS)}…` : line;
}
