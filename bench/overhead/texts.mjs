const SENTENCE = ' The fjord runs west past the town, where boats wait for the tide.';

/** Prose of this many tokens, as the simulator counts them. */
const tokens = (count) =>
  SENTENCE.repeat(count)
    .match(/ ?\w+|[,.]/g)
    .slice(0, count)
    .join('')
    .trim();

export const REASONING = tokens(30);
export const ANSWER = tokens(70);

export const prose = (bytes) => SENTENCE.repeat(bytes / SENTENCE.length + 1).slice(0, bytes);

/** What a coding agent reads: quotes, tabs and line breaks to escape, and a little that is not ASCII. */
export function sourceFile(bytes, seed, { isAscii = false } = {}) {
  const line = (at) =>
    `\tconst value${seed}_${at} = read("${at}.txt", { limit: ${at * 7} }); // ${at % 9 || isAscii ? 'ok' : 'Tromsø → é'}\n`;
  return Array.from({ length: bytes / 40 }, (_, at) => line(at))
    .join('')
    .slice(0, bytes);
}

export const toolsOf = (count) =>
  Array.from({ length: count }, (_, at) => ({
    name: `tool_${at}`,
    description: prose(400),
    parameters: {
      type: 'object',
      properties: Object.fromEntries(
        ['path', 'pattern', 'mode', 'reason'].map((name) => [name, { type: 'string', description: prose(80) }]),
      ),
      required: ['path'],
    },
  }));
