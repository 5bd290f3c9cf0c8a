import type { IncomingHttpHeaders } from 'node:http';
import type { Settings } from '#config';
import { isFields } from '#core';

/** What is shorter is a placeholder such as `EMPTY`, and may be a word too. */
const SHORTEST = 6;
const CREDENTIAL_HEADER = /authorization|key|token|secret|cookie/;

/** Every key and header value that a server, or a user, could have written into a request's text. */
export function secretsOf({ auth, models }: Settings, clients: IncomingHttpHeaders): string[] {
  const deployments = models.flatMap((model) => model.deployments);
  const values = [
    auth.master_key,
    ...auth.keys.map(({ key }) => key),
    ...deployments.flatMap(({ api_key, headers }) => [api_key, ...Object.values(headers)]),
    ...Object.entries(clients).flatMap(([name, value]) => (CREDENTIAL_HEADER.test(name) ? value : [])),
  ];
  const bare = values.flatMap((value) => (value ? [value, value.replace(/^(?:bearer|basic|token)\s+/i, '')] : []));
  return [...new Set(bare)].filter(({ length }) => length >= SHORTEST);
}

/** A copy without them. A reply is JSON within a string, and a call's arguments are JSON within that. */
export function withoutSecrets(whole: unknown, secrets: readonly string[]): unknown {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const spellings = secrets
    .flatMap((secret) => [secret, escaped(secret), escaped(secret).replaceAll('/', '\\/'), escaped(escaped(secret))])
    .sort((a, b) => b.length - a.length);
  const distinct = [...new Set(spellings)];
  const hideIn = (text: string): string => distinct.reduce((left, one) => left.replaceAll(one, '[hidden]'), text);
  const hide = (value: unknown): unknown => {
    if (typeof value === 'string') return hideIn(value);
    if (Array.isArray(value)) return value.map(hide);
    if (!isFields(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, hide(member)]));
  };
  return hide(whole);
}
