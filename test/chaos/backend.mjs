// A simulated vLLM in a process of its own. Its argument is the port, and it prints its URL.
import { startSimulator } from '#simulator';
import { answerTo } from './answers.mjs';

const textOf = ({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join('') : content);

function model(_, { messages, tools }) {
  const prompt = textOf(messages.findLast(({ role }) => role === 'user'));
  const answer = answerTo(prompt);
  const timing = { delay: 30, pace: 10, cut: 8 };
  if (tools.length > 0) return { ...timing, calls: [{ name: 'get_weather', arguments: { city: prompt } }] };
  const last = messages.at(-1);
  if (last.role === 'assistant') return { ...timing, content: answer.slice(textOf(last).length) };
  return { ...timing, content: prompt.startsWith('think') ? `<think>Let me see.</think>${answer}` : answer };
}

const { url } = await startSimulator({ server: 'vllm', port: Number(process.argv[2]), keep: 0, models: { m: model } });
console.log(url);
