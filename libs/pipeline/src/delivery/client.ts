import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { type Fields, type GatewayError, type Report, writeJson } from '#core';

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
  sendJson(body: Fields, report?: Report, error?: GatewayError): void;
  startStream(): void;
  write(text: string): void;
  end(last: string | Buffer): void;
}

export class HttpClient implements Client {
  started = false;
  /** Set while chunks can go straight to it: the headers are sent, and Node holds nothing back. */
  private socket: Socket | null = null;

  /** `headers` go on the reply, whatever it is. */
  constructor(
    private readonly response: ServerResponse,
    private readonly headers: OutgoingHttpHeaders,
  ) {}

  get isBehind(): boolean {
    // A write that finds bytes waiting lets go of the socket.
    return !this.socket && this.response.writableNeedDrain;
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
    const { response, socket } = this;
    // Node makes four writes and a tick of each chunk, so it is used only for the headers and for a client that is behind.
    if (socket?.writable && socket.writableLength === 0) {
      socket.write(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`);
    } else {
      const hasRoom = response.write(text);
      this.socket = hasRoom && response.chunkedEncoding ? response.socket : null;
    }
  }

  end(last: string | Buffer): void {
    const { response } = this;
    // The connection may go on to carry another reply.
    this.socket = null;
    response.end(last);
    if (!response.writableFinished) response.setTimeout(LINGER_MS, () => response.destroy());
  }
}
