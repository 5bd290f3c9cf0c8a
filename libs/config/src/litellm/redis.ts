import { fromPlain, typedText, type Written } from '../source/written.js';
import { type Conversion, mapping, Section } from './conversion.js';

/** LiteLLM's replicas share limits through the router's Redis, or else through the cache's. */
export function convertRedis(conversion: Conversion, settings: Section): Written | undefined {
  const cache = new Section(settings.take('cache_params'));
  const part = (name: string): Written | undefined =>
    conversion.ifSet(settings.take(`redis_${name}`) ?? cache.take(name, `redis_${name}`));
  const [url, host, port, user, password, db] = ['url', 'host', 'port', 'username', 'password', 'db'].map(part);
  const scheme = conversion.isOn(part('ssl')) ? 'rediss' : 'redis';
  for (const { place } of cache.all('sentinel_nodes', 'redis_startup_nodes')) {
    conversion.skip(place, 'this does not carry over; for Sentinel, set redis.sentinel in a converted file.');
  }
  if (url || !host) return url && mapping(url.place, { url });

  const after = (separator: string, written?: Written): string => (written ? separator + typedText(written) : '');
  const encoded = (written: Written | undefined): string => {
    if (!written) return '';
    if (!conversion.forPrinting || !typedText(written).includes('${'))
      return encodeURIComponent(conversion.text(written));
    conversion.skip(
      written.place,
      "this becomes part of redis.url, so percent-encode any special characters in the variable's value.",
    );
    return typedText(written);
  };
  const credentials = user || password ? `${encoded(user)}:${encoded(password)}@` : '';
  const address = `${scheme}://${credentials}${typedText(host)}${after(':', port)}${after('/', db)}`;
  return mapping(host.place, { url: fromPlain(address, host.place) });
}
