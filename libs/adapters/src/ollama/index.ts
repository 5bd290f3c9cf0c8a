import { type Adapter, fieldsOf, textOf } from 'telltale-gateway/plugin';
import { RULES } from './rules.js';

const PARSER = 'Use the model from the Ollama library, or give its Modelfile the TEMPLATE and PARSER of that model.';

export const ollama: Adapter = {
  name: 'ollama',
  rules: RULES,
  healthPath: '/api/version',

  // `owned_by` is the model's namespace, so it can be anything.
  recognises: (_listed, server) =>
    server.get('/api/version').then(
      ({ version }) => typeof version === 'string',
      () => false,
    ),

  async renderPrompt(body, server) {
    // A release that does not know the flag generates instead, so it is given one token to do that in.
    const probe = { ...body, stream: false, max_tokens: 1, _debug_render_only: true };
    const reply = await server.post('/v1/chat/completions', probe);
    return textOf(fieldsOf(reply['_debug_info'])['rendered_template']);
  },

  cures: {
    reasoning_exhausted: 'Raise max_tokens and OLLAMA_CONTEXT_LENGTH, or send reasoning_effort: "none".',
    reasoning_in_content: PARSER,
    reasoning_unclosed: PARSER,
    tool_call_in_text: PARSER,
    tool_choice_ignored: 'Ollama cannot force a call. Ask for it in the prompt.',
    stream_broken: "Read Ollama's own log: it leaves the error out of a stream.",
  },
};
