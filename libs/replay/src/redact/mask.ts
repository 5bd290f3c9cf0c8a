import { escapeRegExp, type FamilyDefinition } from '#engine/protocol';
import { BUILT_IN_FAMILY_NAMES, DIALECTS, Families } from '#engine/models/families';

/** These words belong to the syntax of JSON, Python and harmony, and no family's definition lists them. */
const SYNTAX =
  'true false null True False None NaN name arguments parameters function functions final analysis think DONE';

/** These characters are kept because they show a fault: tokens that were not decoded, lost bytes, and the bar in some families' markers. */
const SIGNS = 'ĠĊ▁\\uFFFD｜';
const LETTER = `(?:[a-z]|(?![${SIGNS}\\s])[^\\0-\\x7f])`;
/** Matches an escape, a byte token, a number or a word. A capital after a small letter begins a new word. */
const PIECE = new RegExp(`\\\\u[\\dA-Fa-f]{4}|\\\\[\\\\nrt]|<0x[\\dA-F]{2}>|\\d+|[A-Z]+${LETTER}*|${LETTER}+`, 'g');

const LETTERS = 'xqzjkvwbcdfghlmnprstyaeiou';
const DIGITS = '1234567890';

/**
 * Gives each word a placeholder of the same length, and the same one wherever it recurs, so that a tool's name still
 * matches its calls and a loop is still a loop. A placeholder is a serial number, and does not depend on the word's letters.
 */
export class Mask {
  private readonly markup: ReadonlySet<string>;
  private readonly pieces: RegExp;
  private readonly placeholders = new Map<string, string>();
  private readonly serials = new Map<string, number>();

  constructor(own: Partial<FamilyDefinition> = {}) {
    const families = new Families();
    const rows = [own, ...BUILT_IN_FAMILY_NAMES.map((name) => families.get(name))];
    // A call's markup is often malformed, so each of its words is kept. Other markers may be prose, and must match in full.
    const forms = textsIn([DIALECTS, rows.map((row) => row.call_forms)]).map((form) => form.replace(/\{\w+\}/g, ' '));
    const markers = textsIn(rows.map((row) => [row.markers, row.answer_markers, row.end_tokens]))
      .map((marker) => marker.trim())
      .filter(Boolean)
      .sort((a, b) => b.length - a.length);
    this.markup = new Set([...markers, ...([SYNTAX, ...forms].join(' ').match(PIECE) ?? [])]);
    const literals = [...new Set(markers)].map(escapeRegExp);
    this.pieces = new RegExp([...literals, PIECE.source].join('|'), 'g');
  }

  /** The result has the same length, and keeps the punctuation, the white space and the words of markup. */
  text(text: string): string {
    return text.replace(this.pieces, (piece) => {
      if (this.markup.has(piece)) return piece;
      if (piece.startsWith('\\u')) return '\\u0078';
      if (piece.startsWith('<')) return '<0x0A>';
      if (piece.startsWith('\\') || piece === '0') return piece;
      const placeholder = this.placeholderFor(piece.toLowerCase(), piece.length);
      return placeholder.replace(/./g, (char, at: number) =>
        /[A-Z]/.test(piece.charAt(at)) ? char.toUpperCase() : char,
      );
    });
  }

  private placeholderFor(word: string, length: number): string {
    const known = this.placeholders.get(word);
    if (known?.length === length) return known;
    const alphabet = /^\d/.test(word) ? DIGITS : LETTERS;
    const series = `${alphabet.length} ${length}`;
    const serial = this.serials.get(series) ?? 0;
    this.serials.set(series, serial + 1);
    const places = serial.toString(alphabet.length).padStart(length, '0').slice(-length);
    const placeholder = places.replace(/./g, (place) => alphabet.charAt(parseInt(place, alphabet.length)));
    this.placeholders.set(word, placeholder);
    return placeholder;
  }
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
