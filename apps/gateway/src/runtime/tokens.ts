/** Injection tokens for what is an interface, and so has no class to stand for it. */
export const STORE = Symbol('Store');
export const TRACING = Symbol('Tracing');
