import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { type Fields, type GatewayError, type Report, type ServedBy, writeJson } from '#core';
import { ChunkWriter } from './chunk-writer.js';

/** How long a client that has stopped reading may keep the end of its reply waiting. */
const LINGER_MS = 60_000;

/** The client's end of a request. */
export interface Client {
  /** Whether it is too late for another status. */
  readonly started: boolean;
  /** Whether it has yet to read what was written. */
  readonly isBehind: boolean;
  onCaughtUp(listener: () => void): void;
  onLeft(listener: () => void): void;
  /** For the headers, if they have yet to be sent. */
  credit(server: ServedBy): void;
  sendJson(body: Fields, report?: Report, error?: GatewayError): void;
  startStream(): void;
  write(text: string): void;
  end(last: string | Buffer): void;
}

/** A name may be in any script, and a header only in ASCII. */
function headerText(name: string): string {
  return name.replace(/[^ -~]+/g, (others) => Buffer.from(others).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

export class HttpClient implements Client {
  started = false;
  private readonly body: ChunkWriter;

  /** `headers` go on the reply, whatever it is. */
  constructor(
    private readonly response: ServerResponse,
    private readonly headers: OutgoingHttpHeaders,
  ) {
    this.body = new ChunkWriter(response);
  }

  get isBehind(): boolean {
    return this.body.needsDrain;
  }

  onCaughtUp(listener: () => void): void {
    this.response.once('drain', listener);
  }

  onLeft(listener: () => void): void {
    if (this.response.destroyed) listener();
    else {
      this.response.on('close', () => {
        if (!this.response.writableEnded) listener();
      });
    }
  }

  credit({ model, deployment }: ServedBy): void {
    this.headers['x-telltale-model'] = headerText(model);
    this.headers['x-telltale-deployment'] = headerText(deployment);
  }

  sendJson(body: Fields, report?: Report, error?: GatewayError): void {
    const bytes = Buffer.from(writeJson(body));
    const kinds = report && [...new Set(report.findings.map(({ kind }) => kind))].join(',');
    this.started = true;
    this.response.writeHead(error?.status ?? 200, {
      'content-type': 'application/json',
      'content-length': bytes.length,
      ...this.headers,
      ...error?.headers,
      ...(kinds && { 'x-telltale-findings': kinds }),
    });
    this.end(bytes);
  }

  startStream(): void {
    this.started = true;
    this.response.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache',
      // Tells nginx not to buffer.
      'x-accel-buffering': 'no',
      ...this.headers,
    });
  }

  write(text: string): void {
    this.body.write(text);
  }

  end(last: string | Buffer): void {
    const { response } = this;
    this.body.end(last);
    if (!response.writableFinished) response.setTimeout(LINGER_MS, () => response.destroy());
  }
}
