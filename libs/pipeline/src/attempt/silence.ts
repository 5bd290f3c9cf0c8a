const LOOKS = 10;

/**
 * Calls back each time that a silence has lasted so long. Every token breaks it, so it reads no clock then, and may
 * notice the next one up to a tenth late.
 */
export class Silence {
  private looksLeft = LOOKS;
  private readonly timer: NodeJS.Timeout;

  constructor(ms: number, onLasted: () => void) {
    this.timer = setInterval(() => {
      if (--this.looksLeft > 0) return;
      this.looksLeft = LOOKS;
      onLasted();
    }, ms / LOOKS);
  }

  break(): void {
    // The next look is less than a whole step away.
    this.looksLeft = LOOKS + 1;
  }

  stopWatching(): void {
    clearInterval(this.timer);
  }
}
