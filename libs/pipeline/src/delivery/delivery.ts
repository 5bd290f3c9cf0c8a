import type { ClientApi, ClientRequest, Closing } from '#apis';
import type { ServerSettings } from '#config';
import type { GatewayError, ReplyEvent, Report } from '#core';
import type { Client } from './client.js';
import { StreamDelivery } from './stream.js';
import { WholeDelivery } from './whole.js';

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

export function deliveryFor(request: ClientRequest, api: ClientApi, client: Client, server: ServerSettings): Delivery {
  return request.body.stream
    ? new StreamDelivery(client, api, request.encodeStream(), server.keep_alive_interval)
    : new WholeDelivery(client, api, request);
}
