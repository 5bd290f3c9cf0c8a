import { createParser } from 'eventsource-parser';
import type { Reply } from '#simulator';
import type { GatewayClient } from './client.js';

export interface Question extends Record<string, unknown> {
  key?: string;
  prompt?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A chat reply, whole or streamed, boiled down. `code` is an error's, or `unfinished` if it ended with no reason. */
export interface Answer {
  status: number;
  headers: Record<string, string>;
  text: string;
  code?: string;
}

/** Sends a chat request for the model `m`. Further fields go into its body. */
export function send(gateway: GatewayClient, { key, prompt = 'Hi', headers, signal, ...fields }: Question = {}) {
  const body = { model: 'm', messages: [{ role: 'user', content: prompt }], ...fields };
  return gateway.post('/v1/chat/completions', body, { headers: { ...bearer(key), ...headers }, signal });
}

export async function read(response: Response): Promise<Answer> {
  const answer: Answer = { status: response.status, headers: Object.fromEntries(response.headers), text: '' };
  let isFinished = false;
  const take = (json: string) => {
    const { error, choices: [choice] = [] } = JSON.parse(json);
    answer.text += (choice?.delta ?? choice?.message)?.content ?? '';
    if (error) answer.code = error.code;
    isFinished ||= Boolean(error ?? choice?.finish_reason);
  };
  const body = await response.text();
  if (!answer.headers['content-type'].startsWith('text/event-stream')) take(body);
  else createParser({ onEvent: ({ data }) => data === '[DONE]' || take(data) }).feed(body);
  return isFinished ? answer : { ...answer, code: 'unfinished' };
}

export async function ask(gateway: GatewayClient, question?: Question): Promise<Answer> {
  return read(await send(gateway, question));
}

/** What so many requests get, one after another: each one's error code, else its text. */
export async function askInTurn(gateway: GatewayClient, count: number, question?: Question): Promise<string[]> {
  const results: string[] = [];
  while (results.length < count) results.push(gist(await ask(gateway, question)));
  return results;
}

export const gist = ({ code, text }: Answer): string => code ?? text;

export const bearer = (key?: string): Record<string, string> => (key ? { authorization: `Bearer ${key}` } : {});

export function tally(results: string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const result of results) counts[result] = (counts[result] ?? 0) + 1;
  return counts;
}

/** A model that keeps every request waiting until `release` is called. */
export function held(reply: Reply) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  return { model: () => released.then(() => reply), release };
}

/** Calls a `/key/*` route: a POST if there is a body. */
export async function manage(gateway: GatewayClient, key: string, route: string, body?: object) {
  const response = await fetch(`${gateway.origin}/key/${route}`, {
    headers: bearer(key),
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
  return { status: response.status, ...JSON.parse(await response.text()) };
}
