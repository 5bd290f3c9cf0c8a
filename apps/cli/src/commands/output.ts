import { styleText } from 'node:util';

/** This is the code that a shell reports for SIGPIPE. */
const EXIT_OF_SIGPIPE = 141;

export function print(...lines: string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

/** Adds colour only if standard output is a terminal that supports it. */
export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

/** Warnings go to standard error, so that they stay out of redirected output. */
export function warn(warnings: readonly string[]): void {
  for (const warning of warnings) process.stderr.write(`warning: ${warning}\n`);
}

/** Exits quietly when the reader of the output closes the pipe, as `head` does. */
export function endWithOutput(): void {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
    process.exit(EXIT_OF_SIGPIPE);
  });
}

/** Exits once the output is flushed, because a plugin's timers and sockets could keep the process alive. */
export function exitOncePrinted(): void {
  process.stderr.write('', () => process.stdout.write('', () => process.exit()));
}
