/** This is the code that a shell reports for SIGPIPE. */
const EXIT_OF_SIGPIPE = 141;

/** Closes on SIGTERM or Ctrl-C, and then exits. A second Ctrl-C does not wait. */
export function closeOnSignal(close: () => Promise<unknown>): void {
  let closing: Promise<never> | undefined;
  const stop = (): void => {
    closing ??= close().then(() => process.exit(0));
  };
  process.on('SIGTERM', stop).once('SIGINT', stop);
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
