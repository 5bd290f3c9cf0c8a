import type { Closing } from '#apis';
import type { GatewayError, ReplyEvent, Report } from '#core';

/** A reply on its way to the client. All of a request's attempts feed the same one. */
export interface Delivery {
  /** The client sees events as they are pushed. */
  readonly isLive: boolean;
  push(event: ReplyEvent, choice: number): void;
  /** Sends what was pushed, in one write. */
  flush(): void;
  /** If it rejects, `fail` follows. */
  finish(closing: Closing): Promise<void>;
  fail(error: GatewayError, report?: Report): void;
}
