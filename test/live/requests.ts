// Requests that bring about the same replies and faults on any server, even with a very small model.

const user = (content: string) => ({ role: 'user', content });
function answered(country: string, capital: string): object[] {
  const reasoning = `${country} has its government in ${capital}.`;
  const answer = { role: 'assistant', reasoning, reasoning_content: reasoning, content: `${capital}.` };
  return [user(`What is the capital of ${country}?`), answer];
}

export const QUESTION = 'What is the capital of Japan?';
export const THINKING_OFF = { chat_template_kwargs: { enable_thinking: false } };

const ask = (...messages: object[]) => ({ messages, temperature: 0, max_tokens: 1024 });
/** From examples, even a model that was never trained to think closes its block. */
const thought = ask(...answered('France', 'Paris'), ...answered('Italy', 'Rome'), user(QUESTION));

const city = { type: 'object', properties: { city: { type: 'string', enum: ['Oslo', 'Lima'] } }, required: ['city'] };
const call = {
  ...ask(user('What time is it in Oslo?')),
  ...THINKING_OFF,
  tools: [{ type: 'function', function: { name: 'clock', description: 'Tells the time in a city', parameters: city } }],
  tool_choice: 'required',
};

export const REQUESTS = {
  answer: { ...ask(user(QUESTION)), ...THINKING_OFF },
  split: thought,
  // llama.cpp reads the first field and SGLang the second.
  unsplit: { ...thought, reasoning_format: 'none', separate_reasoning: false },
  spent: { ...thought, max_tokens: 6 },
  unanswered: ask(user(QUESTION)),
  prefill: ask(user(QUESTION), { role: 'assistant', content: 'The capital is' }),
  call,
  'cut-call': { ...call, max_tokens: 22 },
};
