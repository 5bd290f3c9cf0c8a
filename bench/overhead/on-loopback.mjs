// Loaded ahead of a peer that has no setting for its address, and would listen on all of them.
import { Server } from 'node:http';

const listen = Reflect.get(Server.prototype, 'listen');
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, '127.0.0.1', ...rest.filter((argument) => typeof argument === 'function'));
};
