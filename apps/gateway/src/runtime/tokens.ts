/** Injection tokens for what is an interface, and so has no class to stand for it. */
export const STORE = Symbol('Store');
export const TRACING = Symbol('Tracing');
export const IDENTITY = Symbol('Identity');

/** Which gateway this is. */
export interface Identity {
  /** The host's, which in Kubernetes is the pod's. */
  name: string;
  /** It serves simulated models on loopback, so its captures need no key. */
  isDemo: boolean;
}
