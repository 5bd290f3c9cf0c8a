/** Computes once for each object, and keeps the result for as long as that object lives. */
export function memoize<Key extends object, Result extends object>(
  compute: (key: Key) => Result,
): (key: Key) => Result {
  const known = new WeakMap<Key, Result>();
  return (key) => {
    let result = known.get(key);
    if (!result) known.set(key, (result = compute(key)));
    return result;
  };
}
