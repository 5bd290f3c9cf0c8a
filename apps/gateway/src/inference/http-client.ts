import { Buffer } from 'node:buffer';
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Client } from '#engine';

/** How long a client that has stopped reading may keep the end of its reply waiting. */
const LINGER_MS = 60_000;

/** The engine's client, on a response of Node's HTTP server. */
export class HttpClient implements Client {
  /** It is set while chunks can go straight to the socket: the headers are sent, and Node holds nothing back. */
  private socket: Socket | null = null;

  /** `headers` are added to the reply, whatever it is. */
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
    if (this.response.destroyed) return listener();
    this.response.on('close', () => {
      if (!this.response.writableEnded) listener();
    });
  }

  start(status: number, headers: Record<string, string>): void {
    this.response.writeHead(status, Object.assign({}, this.headers, headers));
  }

  /** `ServerResponse` makes four writes and a tick for each chunk, so this frames the chunk itself when it can. */
  write(text: string | Buffer): void {
    const { response, socket } = this;
    if (typeof text === 'string' && socket?.writable && socket.writableLength === 0) {
      socket.write(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`);
    } else {
      const hasSpace = response.write(text);
      this.socket = hasSpace && response.chunkedEncoding ? response.socket : null;
    }
  }

  abort(): void {
    this.response.destroy();
  }

  end(last: string | Buffer): void {
    const { response } = this;
    // The connection may go on to carry another reply.
    this.socket = null;
    response.end(last);
    if (!response.writableFinished) response.setTimeout(LINGER_MS, () => response.destroy());
  }
}
