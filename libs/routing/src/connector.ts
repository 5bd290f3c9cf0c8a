// A stream is one read for each token. Left to itself, Node allocates 64 KiB outside the heap for each, queues it, and
// tells undici a tick later. These sockets share one buffer, and offer what they read at once: undici answers
// `readable` by calling `read`. Whatever it does not take goes the usual way.
import { Buffer } from 'node:buffer';
import { type OnReadOpts, Socket } from 'node:net';
import { buildConnector } from 'undici';

/** Set only while a socket says that it is readable. */
let offer: { socket: Socket; bytes: Buffer | null } | undefined;

const lastRead = Buffer.alloc(64 * 1024);

const onread: OnReadOpts = {
  buffer: lastRead,
  callback(this: Socket, length) {
    // A copy, since the next read on any socket overwrites the buffer.
    const bytes = Buffer.allocUnsafe(length);
    lastRead.copy(bytes, 0, 0, length);
    const isTaken = this.readableLength === 0 && isTakenAtOnce(this, bytes);
    // A full queue stops the reading, until the next `read`.
    return isTaken || this.push(bytes);
  },
};

function isTakenAtOnce(socket: Socket, bytes: Buffer): boolean {
  offer = { socket, bytes };
  socket.emit('readable');
  const isTaken = !offer.bytes;
  offer = undefined;
  return isTaken;
}

function read(this: Socket, size?: number): unknown {
  if (offer?.socket !== this || this.readableLength > 0) return Socket.prototype.read.call(this, size);
  const { bytes } = offer;
  offer.bytes = null;
  return bytes;
}

export function connector(options: buildConnector.BuildOptions): buildConnector.connector {
  const connect = buildConnector({ ...options, onread });
  return (target, onConnected) =>
    connect(target, (...outcome) => {
      const [, socket] = outcome;
      if (socket) socket.read = read;
      onConnected(...outcome);
    });
}
