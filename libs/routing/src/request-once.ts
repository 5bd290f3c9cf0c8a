import { Agent, type Dispatcher, request } from 'undici';

interface Call {
  method?: 'GET' | 'POST';
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** A request off the hot path, on a connection of its own. */
export function requestOnce(url: string, call: Call): Promise<Dispatcher.ResponseData> {
  // undici heeds the signal only once it is connected, so the socket gets it too.
  return request(url, { ...call, reset: true, dispatcher: new Agent({ connect: { signal: call.signal } }) });
}
