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
      if (this.run && char !== this.run[0]) this.endRun();
      if (char === '`' || char === '~') {
        if (!this.run) this.runStartsLine = this.lineIsBlank;
        if (this.run.length < 16) this.run += char;
      }
      if (char === '\n') this.endLine();
      else if (!' \t\r>'.includes(char)) this.lineIsBlank = false;
    }
  }

  /** Whether markup that starts here is quoted as code. */
  quotes(): boolean {
    if (this.run) this.endRun();
    this.quotesMarkup = this.opener !== '';
    return this.quotesMarkup;
  }

  private endRun(): void {
    const { run, opener } = this;
    this.run = '';
    if (!opener) {
      if (run[0] === '`' || (run.length >= 3 && this.runStartsLine)) this.opener = run;
      this.onOpeningLine = true;
      this.quotesMarkup = false;
    } else if (
      opener.length < 3 ? run === opener : run.startsWith(opener) && (this.runStartsLine || this.onOpeningLine)
    ) {
      this.opener = '';
    }
  }

  private endLine(): void {
    if (this.opener.length < 3 && (this.lineIsBlank || !this.quotesMarkup)) this.opener = '';
    this.lineIsBlank = true;
    this.onOpeningLine = false;
  }
}
