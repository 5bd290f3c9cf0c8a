const BYTES_PER_TURN = 512 * 1024;

/** Tells work on a large request when to let the other streams run. */
export class Turn {
  private bytes = 0;

  /** Counts bytes that were dealt with. Once it says yes, the next turn begins. */
  endsWith(bytes: number): boolean {
    if ((this.bytes += bytes) < BYTES_PER_TURN) return false;
    this.bytes = 0;
    return true;
  }
}
