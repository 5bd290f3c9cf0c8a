import { GatewayError } from '#core';

export interface WaitOptions<Granted> {
  /** Waiters of one group want the same things: when one gets nothing, nor would those behind it. */
  group: object;
  /** `undefined` to go on waiting. */
  take: () => Granted | undefined;
  seconds: number;
  timedOut: () => GatewayError;
  onCancel: (listener: () => void) => void;
}

interface Waiter {
  group: object;
  /** Says whether it has left the queue. */
  offer(): boolean;
}

/** First come, first served. A model keeps one queue across reloads, so that a reload lets no one push in. */
export class Queue {
  private readonly waiters = new Set<Waiter>();

  get length(): number {
    return this.waiters.size;
  }

  wait<Granted>({ group, take, seconds, timedOut, onCancel }: WaitOptions<Granted>): Promise<Granted> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        clearTimeout(timer);
        this.waiters.delete(waiter);
      };
      const fail = (error: unknown): void => {
        leave();
        reject(error);
      };
      const offer = (): boolean => {
        try {
          const granted = take();
          if (granted === undefined) return false;
          leave();
          resolve(granted);
        } catch (error) {
          fail(error);
        }
        return true;
      };
      const waiter = { group, offer };
      const timer = setTimeout(() => fail(timedOut()), seconds * 1000);
      this.waiters.add(waiter);
      onCancel(() => fail(new GatewayError(499, 'The request was cancelled while it waited.', { code: 'cancelled' })));
    });
  }

  /** Call it whenever room may have opened up. */
  advance(): void {
    if (this.waiters.size === 0) return;
    const stuck = new Set<object>();
    for (const waiter of this.waiters) if (!stuck.has(waiter.group) && !waiter.offer()) stuck.add(waiter.group);
  }
}
