import type { IncomingHttpHeaders } from 'node:http';
import type { TimeoutSettings } from '#config';
import { type BackendError, type Fields, MAX_HELD_CHARS } from '#core';
import { type Post, type ReplyListener, type Transfer, type Upstream } from '#routing';
import { type BodyReader, FrameReader, type FrameSink, type ReplyReader } from '#transports';
import { type Cancellation, OUT_OF_TIME } from '../cancellation.js';
import type { Client } from '../delivery/client.js';
import { Silence } from '../silence.js';
import { isOverflow } from './failures.js';
import type { Gate } from './gate.js';
import { readRefusal, type Refusal, unusable } from './refusal.js';

/** The most that a server may send while nothing is passed on: in effect, the largest whole reply. */
const MAX_UNDELIVERED_BYTES = 256 * 1024 * 1024;
/** After `[DONE]`, how long the connection is given to end by itself, so that it can be used again. */
const CLOSING_MS = 1000;

export type CallEnd =
  /** `broken` is a sentence that says what cut a 200 short. */
  | { kind: 'replied'; broken?: string }
  | Refusal
  | { kind: 'unreachable'; error: Error; sent: boolean }
  | { kind: 'timeout' }
  | { kind: 'cancelled' };

export interface CallOptions {
  reader: ReplyReader;
  gate: Gate;
  client: Client;
  cancellation: Cancellation;
  /** Absent for a whole reply, where a silent server may be hard at work. */
  timeouts?: TimeoutSettings;
}

/** One call on the wire: it feeds the reply to its reader, keeps the deadlines, and reads no faster than the client. */
export class BackendCall implements ReplyListener, FrameSink {
  status: number | undefined;
  firstTokenAt: number | undefined;
  private body: BodyReader | undefined;
  private transfer: Transfer | undefined;
  private silence: Silence | undefined;
  private isPaused = false;
  private undeliveredBytes = 0;
  /** Settles what `run` returned. Absent once the call has ended. */
  private pending: { resolve(end: CallEnd): void; reject(error: unknown): void } | undefined;

  constructor(private readonly options: CallOptions) {}

  /** Rejects only if a stage throws. */
  run(upstream: Upstream, post: Post): Promise<CallEnd> {
    return new Promise((resolve, reject) => {
      const { cancellation, timeouts } = this.options;
      this.pending = { resolve, reject };
      this.transfer = upstream.post(post, this);
      if (timeouts) this.allowSilence(timeouts.first_token * 1000);
      cancellation.onCancel(() => this.onCancel());
    });
  }

  onStart(status: number, headers: IncomingHttpHeaders): void {
    this.status = status;
    const error = unusable(status, headers);
    if (error) this.conclude({ kind: 'refused', error });
    else if (status < 300) this.body = new FrameReader(this);
    else this.body = readRefusal(status, headers, (refusal) => this.conclude(refusal));
  }

  onData(bytes: Buffer): void {
    const { reader, gate, client } = this.options;
    const passedBefore = gate.passedChars;
    this.guarded(() => {
      this.body?.feed(bytes);
      gate.flush();
    });
    this.undeliveredBytes = gate.passedChars > passedBefore ? 0 : this.undeliveredBytes + bytes.length;
    if (this.undeliveredBytes > MAX_UNDELIVERED_BYTES) {
      this.unreadable(`more than ${MAX_UNDELIVERED_BYTES} bytes at once`);
    } else if (gate.isLive && reader.chars - gate.passedChars > MAX_HELD_CHARS) {
      this.unreadable(`more than ${MAX_HELD_CHARS} characters that had to be held back, such as an endless tool call`);
    } else if (client.isBehind) {
      this.waitFor(client);
    }
  }

  onEnd(): void {
    this.guarded(() => this.body?.end());
    this.conclude({ kind: 'replied' });
  }

  onError(error: Error, sent: boolean): void {
    if (this.status === undefined) this.conclude({ kind: 'unreachable', error, sent });
    else this.interrupt('The connection to the server was lost.');
  }

  frame(frame: Fields): void {
    if (!this.pending) return;
    const { reader, timeouts } = this.options;
    reader.read(frame);
    if (this.firstTokenAt !== undefined) {
      this.silence?.break();
    } else if (timeouts && reader.chars > 0) {
      this.firstTokenAt = performance.now();
      this.allowSilence(timeouts.idle * 1000);
    }
  }

  done(): void {
    this.allowSilence(CLOSING_MS, () => this.conclude({ kind: 'replied' }));
  }

  error(error: BackendError): void {
    const isRefusal = (error.status < 500 || isOverflow(error)) && this.options.reader.chars === 0;
    this.conclude(
      isRefusal ? { kind: 'refused', error } : { kind: 'replied', broken: `The server said: ${error.message}` },
    );
  }

  unreadable(problem: string): void {
    this.interrupt(`The server sent ${problem}.`);
  }

  /** The reply stops early. That is no loss once every choice has finished. */
  private interrupt(broken: string): void {
    if ((this.status ?? 0) >= 300) this.body?.end();
    else this.conclude({ kind: 'replied', broken: this.options.reader.finished ? undefined : broken });
  }

  private allowSilence(ms: number, onExpiry = (): void => this.onSilence(ms / 1000)): void {
    this.silence?.stopWatching();
    if (!this.pending) return;
    this.silence = new Silence(ms, () => {
      // While a slow client holds the reply up, the silence is not the server's.
      if (!this.isPaused) onExpiry();
    });
  }

  private onSilence(seconds: number): void {
    const hasBegun = this.firstTokenAt !== undefined || this.options.reader.finished || (this.status ?? 0) >= 300;
    if (hasBegun) this.interrupt(`The server was silent for ${seconds}s.`);
    else this.conclude({ kind: 'timeout' });
  }

  /** The total deadline is the only one that finds a hung server, when replies are not streamed. */
  private onCancel(): void {
    const { cancellation, reader } = this.options;
    const hasHung = cancellation.reason?.status === OUT_OF_TIME && reader.chars === 0;
    this.conclude({ kind: hasHung ? 'timeout' : 'cancelled' });
  }

  private waitFor(client: Client): void {
    if (this.isPaused || !this.pending) return;
    this.isPaused = true;
    this.transfer?.pause();
    client.onCaughtUp(() => {
      this.isPaused = false;
      if (!this.pending) return;
      this.silence?.break();
      this.transfer?.resume();
    });
  }

  private guarded(read: () => void): void {
    try {
      read();
    } catch (error) {
      this.pending?.reject(error);
      this.conclude({ kind: 'cancelled' });
    }
  }

  private conclude(end: CallEnd): void {
    this.silence?.stopWatching();
    this.transfer?.abort();
    this.pending?.resolve(end);
    this.pending = undefined;
  }
}
