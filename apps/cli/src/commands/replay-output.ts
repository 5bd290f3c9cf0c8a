import type { Finding } from '#engine/protocol';
import type { Transcript } from '#engine/capture';
import { escapeControls, type Replayed } from '#replay';
import { paint } from './output.js';

const MAX_SHOWN_CHARS = 2000;

/** Lists each reply as the server sent it, and then what a client would get. */
export function describe({ outcome, capture }: Replayed, sent: string, delivers: string): string[] {
  const { attempts, delivered = [] } = capture;
  const replies = attempts.flatMap(({ status, said, findings }, at) => [
    paint(
      'red',
      `${at === 0 ? sent : 'On a retry, it sent'} (${status === undefined ? 'no reply' : `HTTP ${status}`})`,
    ),
    ...passages(said),
    ...(findings.length > 0 ? [row('findings', findings.map(named).join(', '))] : []),
  ]);
  return [...replies, paint('green', `${delivers} (${outcome})`), ...passages(delivered), ''];
}

function passages(transcript: Transcript): string[] {
  const isEmpty = transcript.every(({ kind }) => kind === 'finish');
  return [
    ...(isEmpty ? ['  (nothing)'] : []),
    ...transcript.map(({ kind, name, text }) => {
      if (kind === 'finish') return row(kind, text);
      return row(kind, kind === 'call' ? `${name}(${shortened(text)})` : JSON.stringify(shortened(text)));
    }),
  ];
}

function named({ kind, action, function: name }: Finding): string {
  return `${kind}${name ? ` of ${name}` : ''} (${action})`;
}

function row(label: string, text: string): string {
  return `  ${label.padEnd(10)} ${escapeControls(text)}`;
}

/** Leaves out the middle, because faults are usually at the start or the end. */
function shortened(text: string): string {
  const end = MAX_SHOWN_CHARS / 2;
  return text.length > MAX_SHOWN_CHARS ? `${text.slice(0, end)}…${text.slice(-end)}` : text;
}
