const FENCE_LENGTH = 3;
const LONGEST_RUN = 16;
/** A fence that stands so much deeper than the one that opened the code is part of the code. */
const NESTED = 4;
const MATTERS_WITHIN_LINE = /[`~\n]/;

/** Follows Markdown, a piece at a time, to tell whether the text so far ends inside a code fence or code span. */
export class CodeTracker {
  /** The backticks or tildes that opened the code. */
  private opener = '';
  private run = '';
  private runStartsLine = false;
  private lineIsBlank = true;
  /** How deep this line starts, and the opener's did. A tab or a block quote is one level. */
  private depth = 0;
  private openerDepth = 0;
  /** A fence that was opened within a line, or on this one, may be closed within a line. */
  private closesInLine = false;
  private openedInLine = false;
  /** The line so far would close the fence, if nothing more stood on it. */
  private closing = false;
  /** A span that quotes call markup may run over lines, as the markup does. Any other ends with its line. */
  private quotesMarkup = false;

  read(text: string): void {
    if (!this.run && !this.lineIsBlank && !this.closing && !MATTERS_WITHIN_LINE.test(text)) return;
    for (let at = 0; at < text.length; at++) {
      const char = text.charAt(at);
      if (this.run && char !== this.run[0]) this.endRun();
      if (char === '`' || char === '~') {
        if (!this.run) this.runStartsLine = this.lineIsBlank;
        if (this.run.length < LONGEST_RUN) this.run += char;
      }
      if (char === '\n') this.endLine();
      else if (!' \t\r>'.includes(char)) this.lineIsBlank = this.closing = false;
      else if (this.lineIsBlank) this.depth += char === ' ' ? 1 : NESTED;
    }
  }

  /** Whether markup that starts here is quoted as code. */
  quotes(): boolean {
    if (this.run) this.endRun();
    if (this.closing) this.close();
    this.quotesMarkup = this.opener !== '';
    return this.quotesMarkup;
  }

  private endRun(): void {
    const { run } = this;
    this.run = '';
    if (this.opener) {
      const isSpan = this.opener.length < FENCE_LENGTH;
      if (isSpan ? run !== this.opener : !run.startsWith(this.opener)) return;
      if (isSpan || this.closesInLine) this.close();
      else this.closing = this.runStartsLine && this.depth < this.openerDepth + NESTED;
    } else if (run.startsWith('`') || (run.length >= FENCE_LENGTH && this.runStartsLine)) {
      this.opener = run;
      this.openerDepth = this.depth;
      this.closesInLine = true;
      this.openedInLine = !this.runStartsLine;
      this.quotesMarkup = false;
    }
  }

  private close(): void {
    this.opener = '';
    this.closing = false;
  }

  private endLine(): void {
    const endsSpan = this.opener.length < FENCE_LENGTH && (this.lineIsBlank || !this.quotesMarkup);
    if (endsSpan || this.closing) this.close();
    this.lineIsBlank = true;
    this.depth = 0;
    this.closesInLine = this.openedInLine;
  }
}
