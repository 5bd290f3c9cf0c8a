// A stream is one read for each token. Left to itself, Node allocates 64 KiB outside the heap for each, queues it, and
// tells undici a tick later. These sockets share one buffer, and offer what they read at once.
import { type OnReadOpts, Socket } from 'node:net';
import { buildConnector } from 'undici';

/** Set only while a socket says that it is readable. */
let offer: { socket: Socket; bytes: Buffer | null } | undefined;

const onread: OnReadOpts = {
  buffer: Buffer.alloc(64 * 1024),
  callback(this: Socket, length, buffer) {
    const bytes = Buffer.from(buffer.subarray(0, length));
    // What a paused reader leaves waits in the socket's queue, which stops the reading once it is full.
    const isTaken = this.readableLength === 0 && isTakenAtOnce(this, bytes);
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
