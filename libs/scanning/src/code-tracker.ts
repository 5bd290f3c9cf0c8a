const FENCE_LENGTH = 3;
const LONGEST_RUN = 16;

/** Follows Markdown, a piece at a time, to tell whether the text so far ends inside a code fence or code span. */
export class CodeTracker {
  /** The backticks or tildes that opened the code. */
  private opener = '';
  private run = '';
  private runStartsLine = false;
  private lineIsBlank = true;
  private onOpeningLine = false;
  /** A span that quotes call markup may run over lines, as the markup does. Any other ends with its line. */
  private quotesMarkup = false;

  read(text: string): void {
    for (let at = 0; at < text.length; at++) {
      const char = text.charAt(at);
      if (this.run && char !== this.run[0]) this.endRun(' \t\r\n'.includes(char));
      if (char === '`' || char === '~') {
        if (!this.run) this.runStartsLine = this.lineIsBlank;
        if (this.run.length < LONGEST_RUN) this.run += char;
      }
      if (char === '\n') this.endLine();
      else if (!' \t\r>'.includes(char)) this.lineIsBlank = false;
    }
  }

  /** Whether markup that starts here is quoted as code. */
  quotes(): boolean {
    if (this.run) this.endRun(false);
    this.quotesMarkup = this.opener !== '';
    return this.quotesMarkup;
  }

  private endRun(beforeSpace: boolean): void {
    const { run } = this;
    this.run = '';
    if (this.opener) {
      if (this.closes(run, beforeSpace)) this.opener = '';
    } else if (run.startsWith('`') || (run.length >= FENCE_LENGTH && this.runStartsLine)) {
      this.opener = run;
      this.onOpeningLine = true;
      this.quotesMarkup = false;
    }
  }

  private closes(run: string, beforeSpace: boolean): boolean {
    if (this.opener.length < FENCE_LENGTH) return run === this.opener;
    return run.startsWith(this.opener) && (this.onOpeningLine || (this.runStartsLine && beforeSpace));
  }

  private endLine(): void {
    if (this.opener.length < FENCE_LENGTH && (this.lineIsBlank || !this.quotesMarkup)) this.opener = '';
    this.lineIsBlank = true;
    this.onOpeningLine = false;
  }
}
