// Loaded into each stand-in for a container. It gives the process its network: the names in HOSTS resolve, to
// loopback addresses, and nothing else does. A server's 0.0.0.0 is such a name too.
const dns = require('node:dns');

const hosts = JSON.parse(process.env.HOSTS);
const { lookup } = dns;

dns.lookup = (name, ...rest) => {
  const address = hosts[name] ?? (/^127(\.\d+){3}$/.test(name) && name);
  if (address) lookup(address, ...rest);
  else process.nextTick(rest.at(-1), Object.assign(new Error(`There is no host ${name}.`), { code: 'ENOTFOUND' }));
};
