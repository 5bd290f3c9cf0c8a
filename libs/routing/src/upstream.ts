import type { IncomingHttpHeaders } from 'node:http';
import { Agent, type Dispatcher } from 'undici';
import { connector } from './connector.js';

export interface Post {
  origin: string;
  path: string;
  headers: Record<string, string>;
  body: Buffer;
  /** In seconds. Every other deadline is the caller's. */
  connectTimeout: number;
}

/** Called synchronously from the socket. Nothing is called after the end or an error, or once the transfer is aborted. */
export interface ReplyListener {
  onStart(status: number, headers: IncomingHttpHeaders): void;
  onData(bytes: Buffer): void;
  onEnd(): void;
  /** `sent` is false if the server cannot have seen the request. */
  onError(error: Error, sent: boolean): void;
}

/** Connections to the backends. They outlive a reload. */
export class Upstream {
  private readonly agents = new Map<number, Agent>();

  post({ origin, path, headers, body, connectTimeout }: Post, listener: ReplyListener): Transfer {
    const transfer = new Transfer(listener);
    this.agent(connectTimeout).dispatch({ origin, path, method: 'POST', headers, body }, transfer);
    return transfer;
  }

  async close(): Promise<void> {
    await Promise.all([...this.agents.values()].map((agent) => agent.destroy()));
  }

  private agent(connectTimeout: number): Agent {
    const known = this.agents.get(connectTimeout);
    if (known) return known;
    const connect = connector({ timeout: connectTimeout * 1000 });
    const agent = new Agent({ connect, headersTimeout: 0, bodyTimeout: 0 });
    this.agents.set(connectTimeout, agent);
    return agent;
  }
}

const ABORTED = new Error('The gateway ended the call.');

/** One request and its reply on the wire. */
export class Transfer implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;

  constructor(private listener: ReplyListener | undefined) {}

  pause(): void {
    this.controller?.pause();
  }

  /** A tick later, since undici has one parser, which may now be reading another reply. */
  resume(): void {
    process.nextTick(() => this.controller?.resume());
  }

  /** Closes the connection, which tells the server to stop generating. Does nothing once the reply has ended. */
  abort(): void {
    if (this.release()) this.controller?.abort(ABORTED);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (!this.listener) controller.abort(ABORTED);
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    // They would keep the whole first read alive for as long as the stream lasts.
    controller.rawHeaders = null;
    if (status >= 200) this.listener?.onStart(status, headers);
  }

  onResponseData(_: unknown, bytes: Buffer): void {
    this.listener?.onData(bytes);
  }

  onResponseEnd(): void {
    this.release()?.onEnd();
  }

  onResponseError(_: unknown, error: Error): void {
    this.release()?.onError(error, this.controller !== undefined);
  }

  private release(): ReplyListener | undefined {
    const { listener } = this;
    this.listener = undefined;
    return listener;
  }
}
