import { CodeTracker } from './code-tracker.js';
import { JsonExtent } from './json.js';

/**
 * Where markup stands. In `code` (a fence, a span or a JSON string) and in a `quotation` (a block quote or indented
 * code) it is only shown. It may be either if it is `set_off`: indented, after an arrow, as what a list's item
 * shows, or right under a block quote, which Markdown runs on. The rest tell what is before it on its line.
 */
export type Position = 'code' | 'quotation' | 'set_off' | 'line_start' | 'after_sentence' | 'in_sentence';

const CODE_INDENT = 4;
const SENTENCE_END = /[.!?。！？…]$/;
/** What may stand before a block quote's `>`: white space, and the marks of a list. */
const LINE_PREFIX = /[ \t>*+•.)\d-]*/y;
const LIST_ITEM = /^\s*(?:[*+•-]|\d+[.)])\s/;
const ITEM_INDENT = /^(?: {2}|\t)/;
const QUOTE_MARK = /(?:^|\s)>/;
const MAX_PREFIX_CHARS = 80;

/** Follows an answer, a piece at a time, to tell whether markup that starts here is meant or only quoted. */
export class Quoting {
  private readonly code = new CodeTracker();
  /** Present while the answer may be one JSON value. */
  private json: JsonExtent | undefined;
  private begun = false;
  private prefix = '';
  private inPrefix = true;
  private lineIsQuoted = false;
  /** The line before was blank or indented code, so that an indented line is code. */
  private afterBreak = false;
  private inList = false;
  private underQuote = false;
  /** The last piece of this line that is not white space, and whether any has followed it. */
  private lastWords = '';
  private spaced = false;

  read(text: string): void {
    this.code.read(text);
    if (!this.begun || this.json) this.readJson(text);
    let from = 0;
    for (let end; (end = text.indexOf('\n', from)) >= 0; from = end + 1) {
      this.readInLine(text.slice(from, end));
      this.endLine();
    }
    this.readInLine(from > 0 ? text.slice(from) : text);
  }

  position(): Position {
    if (this.code.quotes() || this.json?.inString) return 'code';
    if (this.lineIsQuoted || QUOTE_MARK.test(this.prefix) || this.isIndentedCode) return 'quotation';
    if (this.underQuote && !this.lastWords) return 'set_off';
    if (this.inPrefix && this.prefix.includes('>')) return 'set_off';
    if (this.isListed && (this.inPrefix || (this.spaced && this.lastWords.endsWith(':')))) return 'set_off';
    if (!this.lastWords) return this.isIndented ? 'set_off' : 'line_start';
    const ended = SENTENCE_END.test(this.lastWords) || (!this.spaced && this.lastWords.endsWith(':'));
    return ended ? 'after_sentence' : 'in_sentence';
  }

  /** Whether a word that starts here would be part of the prose, and not set apart from it. */
  get inProse(): boolean {
    return this.lastWords !== '' && (this.spaced || /[\p{L}\p{N}_]$/u.test(this.lastWords));
  }

  /** A line that has quoted one call quotes any other too. */
  quoteLine(): void {
    this.lineIsQuoted = true;
  }

  private get isIndented(): boolean {
    return (
      /^[ \t]*/
        .exec(this.prefix)?.[0]
        .replaceAll('\t', ' '.repeat(CODE_INDENT))
        .charAt(CODE_INDENT - 1) === ' '
    );
  }

  private get isListed(): boolean {
    return LIST_ITEM.test(this.prefix) || (this.inList && ITEM_INDENT.test(this.prefix));
  }

  private get isIndentedCode(): boolean {
    return this.afterBreak && this.isIndented && !LIST_ITEM.test(this.prefix);
  }

  private readInLine(text: string): void {
    if (!text) return;
    if (this.inPrefix) {
      LINE_PREFIX.lastIndex = 0;
      LINE_PREFIX.test(text);
      this.prefix = (this.prefix + text.slice(0, LINE_PREFIX.lastIndex)).slice(0, MAX_PREFIX_CHARS);
      this.inPrefix = LINE_PREFIX.lastIndex === text.length;
    }
    const words = text.trimEnd();
    this.lastWords = words || this.lastWords;
    this.spaced = words.length < text.length;
  }

  private endLine(): void {
    this.afterBreak = !this.lastWords || (this.afterBreak && this.isIndentedCode);
    if (this.lastWords) this.inList = this.isListed;
    this.underQuote = this.lastWords !== '' && !this.inPrefix && QUOTE_MARK.test(this.prefix);
    this.prefix = this.lastWords = '';
    this.inPrefix = true;
    this.lineIsQuoted = false;
  }

  private readJson(text: string): void {
    const start = this.begun ? 0 : text.search(/\S/);
    if (start < 0) return;
    if (!this.begun && '{["'.includes(text.charAt(start))) this.json = new JsonExtent();
    this.begun = true;
    if ((this.json?.read(text, start) ?? 0) >= 0) this.json = undefined;
  }
}
