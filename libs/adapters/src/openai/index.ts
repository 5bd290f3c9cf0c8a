import type { Adapter } from 'telltale-gateway/plugin';

/** Any OpenAI-compatible server. Nothing is known of it, so nothing is changed for it. */
export const openai: Adapter = { name: 'openai' };
