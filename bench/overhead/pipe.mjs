// The yardstick: a proxy in Node that parses nothing. Its arguments are its own port and the backend's.
import { Agent, createServer, request } from 'node:http';

const [port, backendPort] = process.argv.slice(2).map(Number);
const agent = new Agent({ keepAlive: true });

createServer((incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  const upstream = request({ host: '127.0.0.1', port: backendPort, method, path, headers, agent }, (reply) => {
    reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
  });
  incoming.pipe(upstream).on('error', () => outgoing.destroy());
}).listen(port, '127.0.0.1');
