// What `helm test` runs: one streamed completion, which must hold an answer and finish.
import OpenAI from 'openai';

const { GATEWAY_URL, MODEL, TELLTALE_MASTER_KEY = 'none' } = process.env;
const openai = new OpenAI({ baseURL: GATEWAY_URL, apiKey: TELLTALE_MASTER_KEY });

try {
  const model = MODEL || (await openai.models.list()).data[0]?.id;
  if (!model) throw new Error('There is no model to ask. List one under config.models, or set demo.enabled=true.');
  const messages = [{ role: 'user', content: 'In one sentence: what is the capital of Norway?' }];
  const answer = await openai.chat.completions.stream({ model, messages }).finalContent();
  if (!answer?.trim()) throw new Error(`${model} gave no answer.`);
  console.log(`${model}: ${answer}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
