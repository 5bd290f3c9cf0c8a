// The lines of a bug report, as the command prints them and the page shows them.
import type { Capture, CapturedAttempt } from '#engine/capture';
import { faultsIn } from './redact/index.js';

/** Says whether the faults that the gateway saw occur again. */
export function verdictOn(original: Capture, replayed: Capture, where: string): string {
  const [before, now] = [faultsIn(original), faultsIn(replayed)];
  const list = (faults: string[]): string => escapeControls(faults.join(', '));
  if (before.length === 0) return `That attempt had no fault. There is ${list(now) || 'none'} ${where}.`;
  const [same, gone] = [true, false].map((stays) => before.filter((fault) => now.includes(fault) === stays));
  if (!same?.length) return `The fault does not show ${where}: it was ${list(before)}.`;
  return `The fault still shows ${where}: ${list(same)}${gone?.length ? `; but not ${list(gone)}` : ''}.`;
}

export function serverLine({ setup, server_version: version = 'unknown' }: CapturedAttempt): string {
  return escapeControls(`Server: ${setup.adapter}, version ${version}. Model: ${setup.served}.`);
}

/** The command uses the usual local address, because the real one is private. */
export function curlLine(route: string, data: string): string {
  const quoted = `'${escapeControls(data).replaceAll("'", "'\\''")}'`;
  return `curl http://localhost:8000/v1${route} -H 'content-type: application/json' -d ${quoted}`;
}

/** Keeps a server's text on one line, so that it cannot control the terminal. */
export function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_C}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
