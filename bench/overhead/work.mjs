import { ANSWER, prose, sourceFile, toolsOf } from './texts.mjs';

const chatTools = (count) => toolsOf(count).map((tool) => ({ type: 'function', function: tool }));
const messages = [{ role: 'user', content: prose(950) }];

const agentTurns = Array.from({ length: 40 }, (_, at) => {
  const call = {
    id: `call_${at}`,
    type: 'function',
    function: { name: 'tool_1', arguments: `{"path":"src/${at}.ts"}` },
  };
  return [
    { role: 'assistant', content: prose(150), tool_calls: [call] },
    { role: 'tool', tool_call_id: call.id, content: sourceFile(3500, at) },
  ];
}).flat();
const agent = {
  messages: [{ role: 'system', content: prose(5000) }, ...messages, ...agentTurns],
  tools: chatTools(30),
};

const wholeAnswer = (text) => JSON.parse(text).choices[0].message.content;
const streamedAnswer = (read) => (text) =>
  text
    .match(/^data: \{.*/gm)
    .map((line) => read(JSON.parse(line.slice(6))) ?? '')
    .join('');

function work(title, path, request, { answerIn = wholeAnswer, ...more } = {}) {
  const body = Buffer.from(JSON.stringify({ model: 'qwen3', ...request }));
  return {
    title,
    path,
    body,
    isStream: request.stream,
    connections: request.stream ? 50 : 16,
    isRight: (text) => answerIn(text) === ANSWER,
    ...more,
  };
}

const CHAT = '/v1/chat/completions';
const chatStream = { answerIn: streamedAnswer((chunk) => chunk.choices[0]?.delta.content) };

/** What every subject is given. `must` is the most CPU that Telltale may take, as a multiple of the pipe's. */
export const WORK = {
  small: work('1 KB request, whole reply', CHAT, { messages }, { must: 2.5 }),
  stream: work(
    '100 chunks, 10 ms apart',
    CHAT,
    { messages, tools: chatTools(1), stream: true },
    { ...chatStream, must: 1.4 },
  ),
  agent: work('200 KB request, 30 tools', CHAT, agent, { must: 5 }),
};

/** What only Telltale is given. `like` is the pipe's work that it is compared with. */
export const FURTHER_WORK = {
  responses: work(
    'Responses stream',
    '/v1/responses',
    { input: prose(950), stream: true, store: false },
    {
      like: 'stream',
      answerIn: streamedAnswer((event) => (event.type === 'response.output_text.delta' ? event.delta : '')),
    },
  ),
  messages: work(
    'Messages stream',
    '/v1/messages',
    { messages, max_tokens: 1000, stream: true },
    {
      like: 'stream',
      answerIn: streamedAnswer((event) => event.delta?.text),
    },
  ),
  harmony: work('200 KB over raw harmony', CHAT, { ...agent, model: 'gpt-oss' }, { like: 'agent' }),
};

export const SLOW_STREAM = work(
  '100 chunks, 1 s apart',
  CHAT,
  { model: 'qwen3-slow', messages, stream: true },
  chatStream,
);
