/** Calls back each time that a silence has lasted so long. Breaking it costs less than refreshing a timer would. */
export class Silence {
  private since = now();
  private timer: NodeJS.Timeout;

  constructor(
    private readonly ms: number,
    private readonly onLasted: () => void,
  ) {
    this.timer = this.checkIn(ms);
  }

  break(): void {
    this.since = now();
  }

  stopWatching(): void {
    clearTimeout(this.timer);
  }

  private checkIn(ms: number): NodeJS.Timeout {
    return setTimeout(() => {
      const left = this.since + this.ms - now();
      this.timer = this.checkIn(left > 0 ? left : this.ms);
      if (left <= 0) this.onLasted();
    }, ms);
  }
}

/** Whole milliseconds, which V8 stores without a box. */
function now(): number {
  return Math.floor(performance.now());
}
