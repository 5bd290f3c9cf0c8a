import { type DeclaredTools, type Family, memoize } from '#engine/protocol';
import { type Grammar, grammarsOf, isMarker, wrappingOf } from '#engine/models/families';
import { Markers } from '../markers.js';
import { otherSpellings } from './spellings.js';

export const startsOf = memoize((family: Family) => new Starts(grammarsOf(family)));

/**
 * The ways in which a family's calls can begin. Prose is only searched for these, so its cost does not grow with the
 * number of forms.
 */
export class Starts {
  /** The family's own grammars come first, and then those of other spellings. */
  readonly grammars: readonly Grammar[];
  readonly markers: Markers;
  /** The markers that open and close calls. */
  readonly wrapping: readonly string[];
  /**
   * The forms that can begin an answer with no marker, by first character. Those that begin with a tool's name are
   * under `{name}`.
   */
  private readonly byInitial = new Map<string, Grammar[]>();

  constructor(grammars: readonly Grammar[]) {
    this.grammars = [...grammars, ...otherSpellings(grammars)];
    this.markers = Markers.of(...this.grammars.flatMap(({ starts }) => starts));
    this.wrapping = Markers.of(...grammars.flatMap(wrappingOf)).all;
    for (const grammar of grammars) {
      for (const initial of new Set(unmarkedFirsts(grammar).map((piece) => (piece === '{name}' ? piece : piece[0])))) {
        if (initial) this.byInitial.set(initial, [...(this.byInitial.get(initial) ?? []), grammar]);
      }
    }
  }

  unmarked(initial: string, tools: DeclaredTools): Grammar[] {
    const named = this.byInitial.get('{name}');
    const mayBeName = named && initial && [...tools.keys()].some((name) => name.startsWith(initial));
    return [...(this.byInitial.get(initial) ?? []), ...(mayBeName ? named : [])];
  }
}

function unmarkedFirsts({ opening, lead, starts, arguments: style }: Grammar): string[] {
  if (starts.length === 0) return style.kind === 'envelope' ? ['[', '{'] : [opening[0] ?? lead[0] ?? '{name}'];
  // The prompt may have written a marker, if there is another to come.
  const pieces = [...opening, ...lead.slice(0, 1)];
  return pieces.slice(0, Math.max(0, pieces.findLastIndex(isMarker))).filter((piece) => !isMarker(piece));
}
