/** A few milliseconds' worth of JSON. */
const BYTES = 512 * 1024;

/** Tells work on a large request when to let the other streams run. */
export class Breather {
  private done = 0;

  constructor(private readonly every = BYTES) {}

  /** Counts work that was done. Once it says yes, it counts anew. */
  isDueAfter(work: number): boolean {
    if ((this.done += work) < this.every) return false;
    this.done = 0;
    return true;
  }
}
