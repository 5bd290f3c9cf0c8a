export interface JsonLimits {
  depth: number;
  /** The total, including the outermost value. An empty list or object counts twice. */
  values?: number;
  /** The limit for any one object. */
  fields?: number;
}

export interface JsonSize {
  /** Counted as for the limit, up to the place where a limit was passed. */
  values: number;
  /** The first limit that the text exceeds. */
  passed?: keyof JsonLimits;
}

/** Measures a JSON text against limits. It reads the text, because parsing megabytes of brackets takes gigabytes. */
export function measureJson(json: string, limits: JsonLimits): JsonSize {
  const { depth, values: maxValues = Infinity, fields = Infinity } = limits;
  const outerFields: number[] = [];
  let fieldsHere = 0;
  let values = 1;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = endOfString(json, at);
    else if (char === ':' && ++fieldsHere > fields) return { values, passed: 'fields' };
    else if (char === ',' && ++values > maxValues) return { values, passed: 'values' };
    else if (char === '}' || char === ']') fieldsHere = outerFields.pop() ?? 0;
    else if (char === '{' || char === '[') {
      if (outerFields.push(fieldsHere) > depth) return { values, passed: 'depth' };
      if (++values > maxValues) return { values, passed: 'values' };
      fieldsHere = 0;
    }
  }
  return { values };
}

export function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (json[before] === '\\') before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return json.length;
}
