/** Texts by id, each with a time limit in seconds. In memory, the least recently used go first when room runs out. */
export interface Documents {
  /** Whether there was room for it. If so, every replica can read it once this resolves. */
  put(id: string, text: string, ttl: number): Promise<boolean>;
  /** In one round trip and in the order asked, with `undefined` for one that is not there. */
  get(ids: readonly string[]): Promise<(string | undefined)[]>;
  /** Starts the time limit again for those that are there. */
  extend(ids: readonly string[], ttl: number): Promise<void>;
  /** Whether it was there. */
  delete(id: string): Promise<boolean>;
}

export function wholeMilliseconds(seconds: number): number {
  return Math.max(1, Math.ceil(seconds * 1000));
}
