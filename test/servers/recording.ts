import assert from 'node:assert';
import { readFileSync, writeFileSync } from 'node:fs';
import { type Asked, type Exchange, isGeneration, type Source } from './tap.js';

/** The fields on which a recorded reply depends. Wording may change with no new recording. */
const DECISIVE = ['stream', 'max_tokens', 'tool_choice', 'chat_template_kwargs', 'continue_final_message', 'stop'];

/** Servers name their own files, in model lists and in errors. */
const PATH_TO_CACHE = /\/[\w./-]*\/\.cache\//g;

const fileOf = (setUp: string): URL => new URL(`../fixtures/recorded/${setUp}.jsonl`, import.meta.url);
const keyOf = ({ path, request }: Asked): string => `${path} ${JSON.stringify(request)}`;
const gistOf = ({ path, request }: Asked): unknown[] => [path, ...DECISIVE.map((field) => request?.[field])];

/** What one set-up answered, as one line of JSON for each exchange. */
export class Recording {
  /** By test, in order. */
  private readonly generations = new Map<string, Exchange[]>();
  /** Model lists, health and rendered prompts, which are the same in every test. */
  private readonly probes = new Map<string, Exchange>();

  static read(setUp: string): Recording {
    const recording = new Recording();
    for (const line of readFileSync(fileOf(setUp), 'utf8').trimEnd().split('\n')) {
      const { test, ...exchange } = JSON.parse(line);
      recording.add(test, [exchange]);
    }
    return recording;
  }

  add(test: string, exchanges: readonly Exchange[]): void {
    for (const exchange of exchanges) {
      if (isGeneration(exchange)) this.generations.set(test, [...this.of(test), exchange]);
      else this.probes.set(keyOf(exchange), exchange);
    }
  }

  of(test: string): readonly Exchange[] {
    return this.generations.get(test) ?? [];
  }

  write(setUp: string): void {
    const tests = [...this.generations].flatMap(([test, all]) => all.map((exchange) => ({ test, ...exchange })));
    const lines = [...this.probes.values(), ...tests].map((line) => `${JSON.stringify(line)}\n`);
    writeFileSync(fileOf(setUp), lines.join('').replace(PATH_TO_CACHE, '.cache/'));
  }

  /** Plays the server's part in one test. */
  replay(test: string): Source {
    const left = [...this.of(test)];
    return (asked) => {
      const recorded = isGeneration(asked) ? left.shift() : this.probes.get(keyOf(asked));
      const advice = 'This request is not the recorded one. Record anew with LIVE_RECORD=1 npm run test:servers.';
      assert(recorded && JSON.stringify(gistOf(recorded)) === JSON.stringify(gistOf(asked)), advice);
      return recorded;
    };
  }
}
