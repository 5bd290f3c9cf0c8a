// `ServerResponse` makes four writes and a tick of each chunk. This frames the chunk itself and writes it once.
import { Buffer } from 'node:buffer';
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** Writes a streamed body, straight to the socket whenever nothing is waiting ahead of it. */
export class ChunkWriter {
  /** Set while chunks can go straight to it: the headers are sent, and Node holds nothing back. */
  private socket: Socket | null = null;

  constructor(private readonly response: ServerResponse) {}

  /** Whether to wait for the response's `drain`. */
  get needsDrain(): boolean {
    // A write that finds bytes waiting lets go of the socket.
    return !this.socket && this.response.writableNeedDrain;
  }

  write(text: string): void {
    const { response, socket } = this;
    if (socket?.writable && socket.writableLength === 0) {
      socket.write(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`);
    } else {
      const hasRoom = response.write(text);
      this.socket = hasRoom && response.chunkedEncoding ? response.socket : null;
    }
  }

  end(last: string | Buffer): void {
    // The connection may go on to carry another reply.
    this.socket = null;
    this.response.end(last);
  }
}
