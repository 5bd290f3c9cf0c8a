import { ANSWER, prose, sourceFile, toolsOf } from './texts.mjs';

const chatTools = (count) => toolsOf(count).map((tool) => ({ type: 'function', function: tool }));
const messages = [{ role: 'user', content: prose(950) }];

/**
 * A coding agent after a hundred calls. Many short turns cost more than a few long ones, and text that is not ASCII costs
 * V8 more, so it matters how many files have some.
 */
function agentRequest(notAsciiEvery) {
  const turns = Array.from({ length: 100 }, (_, at) => {
    const call = {
      id: `call_${at}`,
      type: 'function',
      function: { name: 'tool_1', arguments: `{"path":"src/${at}.ts"}` },
    };
    return [
      { role: 'assistant', content: prose(900), tool_calls: [call] },
      { role: 'tool', tool_call_id: call.id, content: sourceFile(900, at, { isAscii: at % notAsciiEvery > 0 }) },
    ];
  });
  return { messages: [{ role: 'system', content: prose(900) }, ...messages, ...turns.flat()], tools: chatTools(30) };
}
const agent = agentRequest(4);

const nonStreamingAnswer = (text) => JSON.parse(text).choices[0].message.content;
const streamedAnswer = (read) => (text) =>
  text
    .match(/^data: \{.*/gm)
    .map((line) => read(JSON.parse(line.slice(6))) ?? '')
    .join('');

function work(title, path, request, { answerIn = nonStreamingAnswer, ...more } = {}) {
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

const responsesStream = {
  answerIn: streamedAnswer((event) => (event.type === 'response.output_text.delta' ? event.delta : '')),
};
const messagesStream = { answerIn: streamedAnswer((event) => event.delta?.text) };
const stream = { messages, stream: true };

/**
 * What every subject is given. `must` is the most CPU that Telltale may take, as a multiple of the pipe's. Only Telltale
 * is given the `variants`.
 */
export const WORK = {
  small: {
    ...work('1 KB request, non-streaming', CHAT, { messages }),
    must: 2.5,
    variants: [work('keys in Redis', CHAT, { messages }, { needsRedis: true })],
  },
  stream: {
    ...work('100 chunks, 10 ms apart', CHAT, stream, chatStream),
    must: 1.4,
    variants: [
      work('with a tool on offer', CHAT, { ...stream, tools: chatTools(1) }, chatStream),
      work('as Responses', '/v1/responses', { input: prose(950), stream: true, store: false }, responsesStream),
      work('as Messages', '/v1/messages', { ...stream, max_tokens: 1000 }, messagesStream),
    ],
  },
  agent: {
    ...work('240 KB request, 30 tools', CHAT, agent),
    must: 7.5,
    variants: [
      work('no file in plain ASCII', CHAT, agentRequest(1)),
      work('over raw harmony', CHAT, { ...agent, model: 'gpt-oss' }, { needsHarmony: true }),
    ],
  },
};

export const SLOW_STREAM = work(
  '100 chunks, 1 s apart',
  CHAT,
  { model: 'qwen3-slow', messages, stream: true },
  chatStream,
);
