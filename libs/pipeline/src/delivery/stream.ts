import type { ClientApi, Closing, StreamEncoder } from '#apis';
import type { GatewayError, ClientEvent, Report } from '#core';
import { Silence } from '../silence.js';
import type { Client } from './client.js';
import type { Delivery } from './delivery.js';

/** JSON allows these raw, but a client that cuts a stream with Python's `splitlines` takes them for line ends. */
const OTHER_LINE_ENDS = /[\u0085\u2028\u2029]/g;
const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
const escaped = (events: string): string =>
  OTHER_LINE_ENDS.test(events) ? events.replace(OTHER_LINE_ENDS, escape) : events;

/** Streams a reply. Its headers wait for the first event or keep-alive, so that until then an error keeps its status. */
export class StreamDelivery implements Delivery {
  readonly isLive = true;
  private unsent = '';
  private readonly silence: Silence;

  constructor(
    private readonly client: Client,
    private readonly api: ClientApi,
    private readonly encoder: StreamEncoder,
    keepAliveSeconds: number,
  ) {
    this.silence = new Silence(keepAliveSeconds * 1000, () => this.keepAlive());
  }

  push(event: ClientEvent, choice: number): void {
    this.open();
    this.unsent += this.encoder.push(event, choice);
  }

  flush(): void {
    if (this.unsent === '') return;
    this.client.write(escaped(this.unsent));
    this.unsent = '';
    this.silence.break();
  }

  async finish(closing: Closing): Promise<void> {
    this.silence.stopWatching();
    this.open();
    const ending = await this.encoder.finish(closing);
    this.client.end(escaped(this.unsent + ending));
  }

  fail(error: GatewayError, report?: Report): void {
    this.silence.stopWatching();
    if (this.client.started) this.client.end(escaped(this.unsent + this.encoder.fail(error, report)));
    else this.client.sendJson(this.api.errorBody(error, report), report, error);
  }

  private open(): void {
    if (this.client.started) return;
    this.client.startStream();
    this.unsent = this.encoder.open();
  }

  private keepAlive(): void {
    if (this.client.isBehind) return;
    this.open();
    this.unsent += this.encoder.keepAlive();
    this.flush();
  }
}
