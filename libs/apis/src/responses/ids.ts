// Every id holds the id of the request that made it, so an item is found without an index of its own.

const STEM = /^[a-z]+_([0-9a-f]{32})(?:_|$)/;

export function responseId(stem: string): string {
  return `resp_${stem}`;
}

export function itemId(prefix: string, stem: string, index: number): string {
  return `${prefix}_${stem}_${index}`;
}

/** The id of the response that would hold this item, if it is in the form of Telltale's ids. */
export function responseIdOf(item: string): string | undefined {
  const stem = STEM.exec(item)?.[1];
  return stem && responseId(stem);
}
