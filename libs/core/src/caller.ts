/** What a request used, over all its attempts. */
export interface Charge {
  /** The configured name of the model that did the work. */
  model: string;
  promptTokens: number;
  completionTokens: number;
  /** In the currency of the model's prices. */
  cost: number;
}

/** Who is asking: one admitted request's view of its key. */
export interface Caller {
  /** The same for every request with this key, and no secret. It owns what the request stores. */
  readonly id: string;
  /** Whether the key may use a model that goes by any of these names. */
  mayUse(names: readonly string[]): boolean;
  /** Called exactly once, however the request ended, to free its slot and record what it used. */
  settle(charges: readonly Charge[]): void;
}
