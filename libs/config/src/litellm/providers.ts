export interface Provider {
  adapter: string;
  /** Where LiteLLM looks when an entry has no `api_base` or `api_key`. */
  baseVariables?: string[];
  keyVariables?: string[];
  defaultBase?: string;
}

const COMPATIBLE: Provider = { adapter: 'openai' };
const OPENAI: Provider = {
  ...COMPATIBLE,
  baseVariables: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'],
  keyVariables: ['OPENAI_API_KEY'],
};
const OLLAMA: Provider = {
  adapter: 'ollama',
  baseVariables: ['OLLAMA_API_BASE'],
  defaultBase: 'http://localhost:11434',
};

function readingVariables(adapter: string, prefix: string): Provider {
  return { adapter, baseVariables: [`${prefix}_API_BASE`], keyVariables: [`${prefix}_API_KEY`] };
}

/** The prefixes of `model` whose servers speak the OpenAI API. Each carries over once it has an address. */
export const PROVIDERS = new Map<string, Provider>([
  ['hosted_vllm', readingVariables('vllm', 'HOSTED_VLLM')],
  ['vllm', { adapter: 'vllm' }],
  ['ollama', OLLAMA],
  ['ollama_chat', OLLAMA],
  ['openai', OPENAI],
  ['text-completion-openai', OPENAI],
  ['lm_studio', readingVariables('openai', 'LM_STUDIO')],
  ['litellm_proxy', readingVariables('openai', 'LITELLM_PROXY')],
  ...[
    'custom_openai',
    'openai_like',
    'llamafile',
    'nvidia_nim',
    'xinference',
    'deepseek',
    'groq',
    'mistral',
    'openrouter',
    'together_ai',
  ].map((name) => [name, COMPATIBLE] as const),
]);
