import type { ModelSettings } from '#config';
import type { Host, HostSet } from './hosts.js';
import type { Endpoint, Member } from './types.js';

const LOOK_EVERY_MS = 500;

export interface WatchdogOptions<M> {
  model: ModelSettings;
  /** Whether an endpoint's health route says that it hangs. It must give up by itself. */
  hangs?(endpoint: Endpoint<M>): Promise<boolean>;
}

/** Tells a server that hangs from one that is slow, and takes its calls away from it. */
export class Watchdog<M extends Member> {
  /** How long this model's servers take to give a call's first sign of life, as a moving average. */
  usualMs = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly options: WatchdogOptions<M>,
    private readonly hosts: HostSet<M>,
    private readonly onHung: (host: Host<M>) => void,
  ) {
    const every = Math.min(LOOK_EVERY_MS, options.model.health.overdue * 1000);
    this.timer = setInterval(() => this.look(), every).unref();
  }

  noteWait(ms: number): void {
    this.usualMs += (ms - this.usualMs) / 4;
  }

  close(): void {
    clearInterval(this.timer);
  }

  private look(): void {
    const { overdue, failures } = this.options.model.health;
    if (failures === 0) return;
    const now = performance.now();
    for (const host of this.hosts.all) {
      const { pulse, health } = host.state;
      if (Math.max(pulse.silenceAt(now), pulse.neglectAt(now)) < overdue * 1000) continue;
      // A health route can answer while the engine behind it is stuck.
      if (health.resting && pulse.givenUp >= failures) this.abandonCalls(host);
      else if (pulse.askAt <= now) void this.ask(host);
    }
  }

  private async ask(host: Host<M>): Promise<void> {
    const { pulse } = host.state;
    const { beats } = pulse;
    const hangs = async (): Promise<boolean> =>
      (await this.options.hangs?.(host.endpoint)) === true && pulse.beats === beats;
    pulse.askAt = Infinity;
    pulse.wasLeft = false;
    // Twice, since a server at work can miss one.
    if ((await hangs()) && (await hangs())) {
      this.onHung(host);
      this.abandonCalls(host);
    }
    pulse.askAt = performance.now() + this.options.model.health.overdue * 1000;
  }

  /** A request with nowhere else to go loses nothing by waiting, so it is given as long as a stream would be. */
  private abandonCalls({ state: { pulse, health } }: Host<M>): void {
    const isHopeless = pulse.silenceAt(performance.now()) >= this.options.model.timeouts.first_token * 1000;
    for (const call of pulse.calls) if (health.resting || call.hasFallback || isHopeless) call.abandon?.();
  }
}
