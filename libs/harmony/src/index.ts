export { loadHarmonyTokenizer } from './render/encoder.js';
export { renderHarmony, type RenderOptions } from './render/prompt.js';
export { HARMONY_STOP_IDS } from './tokens.js';
export { HarmonyParser, type HarmonySink } from './parser.js';
