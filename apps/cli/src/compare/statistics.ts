import { sumOf } from '#engine/protocol';

/** One generated token, and the logprobs of the likeliest tokens in its place. */
export interface TokenChoice {
  picked: string;
  top: ReadonlyMap<string, number>;
}

/** How often something held for A and for B, and the 99% confidence interval of B's share minus A's. */
export interface PairedRates {
  a: number;
  b: number;
  interval: [low: number, high: number];
}

const Z_99 = 2.576;
/** From 0.02, which is as good as greedy, to 2.5. */
const TEMPERATURES = Array.from({ length: 125 }, (_, step) => (step + 1) / 50);

export function median(values: readonly (number | undefined)[]): number | undefined {
  const sorted = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  return sorted[sorted.length >> 1];
}

/** Agresti and Min's interval for matched pairs, which adds half a pair to each of the four outcomes. */
export function pairedRates(a: readonly boolean[], b: readonly boolean[]): PairedRates {
  const onlyA = a.filter((holds, at) => holds && !b[at]).length + 0.5;
  const onlyB = b.filter((holds, at) => holds && !a[at]).length + 0.5;
  const pairs = a.length + 2;
  const margin = Z_99 * Math.sqrt(onlyA + onlyB - (onlyB - onlyA) ** 2 / pairs);
  return {
    a: a.filter(Boolean).length,
    b: b.filter(Boolean).length,
    interval: [Math.max(-1, (onlyB - onlyA - margin) / pairs), Math.min(1, (onlyB - onlyA + margin) / pairs)],
  };
}

export function excludesZero({ interval: [low, high] }: PairedRates): boolean {
  return low > 0 || high < 0;
}

/** The mean gap between two lists of logprobs. A token that one list lacks is at most as likely there as its last. */
export function logprobGap({ top: one }: TokenChoice, { top: other }: TokenChoice): number {
  const gaps = [...new Set([...one.keys(), ...other.keys()])].map((token) => {
    const known = one.get(token) ?? other.get(token) ?? 0;
    const within = (top: TokenChoice['top']): number => top.get(token) ?? Math.min(known, ...top.values());
    return Math.abs(within(one) - within(other));
  });
  return sumOf(gaps, (gap) => gap) / gaps.length;
}

/** The distance from the likeliest token to the least likely one that is listed. */
export function spreadOf({ top }: TokenChoice): number {
  return Math.max(...top.values()) - Math.min(...top.values());
}

/**
 * Finds the temperature that best explains each side's picks. `evidence` is the likelihood-ratio statistic against one
 * temperature for both. Top-p and the like show as a lower temperature.
 */
export function fitTemperatures(
  a: readonly TokenChoice[],
  b: readonly TokenChoice[],
): { a: number; b: number; evidence: number } {
  const [ofA, ofB] = [logLikelihoods(a), logLikelihoods(b)];
  const best = (curve: number[]): number => TEMPERATURES[curve.indexOf(Math.max(...curve))] ?? 0;
  const together = Math.max(...ofA.map((value, at) => value + (ofB[at] ?? 0)));
  return { a: best(ofA), b: best(ofB), evidence: 2 * (Math.max(...ofA) + Math.max(...ofB) - together) };
}

/** Only picks among the listed tokens count, so the unknown rest of the distribution does not matter. */
function logLikelihoods(tokens: readonly TokenChoice[]): number[] {
  // These are relative to the picked token, whose own weight is then 1.
  const rivals = tokens.flatMap(({ picked, top }) => {
    const own = top.get(picked);
    return own === undefined ? [] : [[...top.values()].map((logprob) => logprob - own)];
  });
  const surprise = (gaps: number[], temperature: number): number =>
    Math.log(sumOf(gaps, (gap) => Math.exp(gap / temperature)));
  return TEMPERATURES.map((temperature) => -sumOf(rivals, (gaps) => surprise(gaps, temperature)));
}
