// What follows from a family's call forms. The grammars are computed once.
import { type CallForm, type Family, memoize } from '#engine/protocol';
import { DIALECTS, type DialectName } from './dialects.js';
import { type Grammar, grammarOf, isMarker, type Pairs } from './grammar.js';

/** Any model that calls tools may write Hermes, since that is what fine-tunes and servers' stock templates teach. */
export function formsOf({ dialects, call_forms: own = [] }: Family): CallForm[] {
  const names = new Set(dialects.length + own.length > 0 ? [...dialects, 'hermes'] : []);
  return [...own, ...[...names].flatMap((name): CallForm[] => DIALECTS[name as DialectName])];
}

export const grammarsOf = memoize((family: Family): readonly Grammar[] => formsOf(family).map(grammarOf));

/** The markers that open and close a call in this form. */
export function wrappingOf({ starts, closers, ending }: Grammar): string[] {
  return [...starts, ...closers, ...ending].filter(isMarker);
}

/** The tokens that stand on both sides of a string in the family's calls, in place of quotes. */
export function quoteTokensOf(family: Family): string[] {
  const tokens = pairsIn(family).flatMap(({ string }) =>
    string && string.opener === string.closer ? string.opener : [],
  );
  return [...new Set(tokens)];
}

/** The markup with which the family's tagged forms start this parameter. */
export function parameterOpenersOf(family: Family, key: string): string[] {
  return [...new Set(pairsIn(family).flatMap((pairs) => openerOf(pairs, key) ?? []))];
}

/** Returns nothing if the opener is text that an ordinary value may hold, such as `key=` or `<key>`. */
export function openerOf({ keyStart, keyEnd }: Pairs, key: string): string | undefined {
  return isMarker(keyStart) ? keyStart + key + keyEnd : undefined;
}

function pairsIn(family: Family): Pairs[] {
  return grammarsOf(family).flatMap((grammar) => (grammar.arguments.kind === 'pairs' ? grammar.arguments : []));
}
