import fc from 'fast-check';

/** Text strung together from the given pieces. */
export const textFrom = (pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((chosen) => chosen.join(''));

/** A way to cut text into chunks, whose lengths go round in a cycle. */
export const cutters = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1, maxLength: 6 }).map((lengths) => {
  const cut = (text: string) => {
    const chunks: string[] = [];
    for (let at = 0; at < text.length;) chunks.push(text.slice(at, (at += lengths[chunks.length % lengths.length])));
    return chunks;
  };
  return Object.assign(cut, { [fc.toStringMethod]: () => `chunks of ${lengths.join(', ')}` });
});
