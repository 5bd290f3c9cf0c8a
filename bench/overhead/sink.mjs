// A model server that takes any body without parsing it, and answers after a while. Its arguments are the port and the
// milliseconds.
import { createServer } from 'node:http';

const [port, delay = 2000] = process.argv.slice(2).map(Number);
const choices = [{ index: 0, message: { role: 'assistant', content: 'Seen.' }, finish_reason: 'stop' }];

createServer((request, response) => {
  let bytes = 0;
  request.on('data', ({ length }) => (bytes += length));
  request.on('end', () => {
    const usage = { prompt_tokens: bytes, completion_tokens: 2 };
    setTimeout(() => response.end(JSON.stringify({ choices, usage })), request.method === 'POST' ? delay : 0);
  });
}).listen({ port, host: '127.0.0.1', backlog: 4096 });
