export type Channel = 'analysis' | 'commentary' | 'final';

/** What could be made out of a message's header, however it was written. */
export interface Header {
  channel?: Channel;
  /** Whom the message is for, as written: `functions.clock`. */
  recipient?: string;
  /** The model went on to write a tool's or a user's part. */
  impersonates: boolean;
  wellFormed: boolean;
  /** What follows the header's own words: the body, if `<|message|>` was left out. */
  overflow: string;
}

const RECIPIENT = /(?:to=\s*)+([^\s<{"]+)/;
/** After a channel that is no channel, such as `??`. */
const LATE_RECIPIENT = /to=(functions\.[^\s<{"]+)/;
const CHANNEL = /(?:<\|channel\|>|<\|start\|>)\s*(analysis|commentary|final)/;
const HEADER_WORDS =
  /^(?:\s*(?:<\|\w+\|>\s*(?:assistant|analysis|commentary|final|json|code)?|(?:to=\s*)+[^\s<{"]+|assistant(?=<| to=)|(?:json|code)(?=\s*(?:[<{]|$))))*\s*/;
const OTHER_AUTHOR = /^<\|start\|>(?:user|system|developer|functions\.|browser\.|python)/;
const TO = String.raw` ?to=[^\s<=]+`;
const WELL_FORMED = new RegExp(
  String.raw`^(?:<\|start\|>assistant)?(?:(?:${TO})?<\|channel\|>(?:analysis|commentary|final)|<\|channel\|>(?:analysis|commentary)${TO})(?: ?<\|constrain\|> ?\w+| \w+)? ?$`,
);

/** No real header is this long. */
const MAX_HEADER_CHARS = 400;

export function readHeader(text: string): Header {
  const head = HEADER_WORDS.exec(text.slice(0, MAX_HEADER_CHARS))?.[0] ?? '';
  const [beforeArguments = ''] = text.slice(0, MAX_HEADER_CHARS).split('{', 1);
  return {
    channel: CHANNEL.exec(head)?.[1] as Channel | undefined,
    recipient: (RECIPIENT.exec(head) ?? LATE_RECIPIENT.exec(beforeArguments))?.[1],
    impersonates: OTHER_AUTHOR.test(beforeArguments),
    wellFormed: WELL_FORMED.test(text),
    overflow: text.slice(head.length),
  };
}
