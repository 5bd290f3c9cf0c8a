import type OpenAI from 'openai';
import type { Report } from '#core';

export const ANSWER = 'The capital of Norway is Oslo.';
export const messages = [{ role: 'user' as const, content: 'What is the capital of Norway?' }];
export const tools = [
  {
    type: 'function' as const,
    function: {
      name: 'get_weather',
      parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
    },
  },
];
export const WEATHER_CALL = { name: 'get_weather', arguments: '{"city":"Oslo"}' };

export const MANNERS = [
  { manner: 'whole', stream: false },
  { manner: 'streamed', stream: true },
];

/** A chat reply as the `openai` SDK reads it, in one form whether it was streamed or not. */
export async function chat(openai: OpenAI, request: { model: string; stream?: boolean; [field: string]: unknown }) {
  const body = { messages, ...request };
  if (!request.stream) {
    const completion = await openai.chat.completions.create({ ...body, stream: false });
    return read(completion, reasoningIn(completion.choices[0]!.message));
  }
  let reasoning = '';
  let telltale: Report | undefined;
  const stream = openai.chat.completions.stream({ stream_options: { include_usage: true }, ...body, stream: true });
  for await (const chunk of stream) {
    reasoning += reasoningIn(chunk.choices[0]?.delta);
    telltale ??= Reflect.get(chunk, 'telltale');
  }
  return read({ ...(await stream.finalChatCompletion()), telltale }, reasoning);
}

function reasoningIn(message: object = {}): string {
  return Reflect.get(message, 'reasoning_content') ?? Reflect.get(message, 'reasoning') ?? '';
}

function read(
  { choices: [choice], usage, telltale }: OpenAI.ChatCompletion & { telltale?: Report },
  reasoning: string,
) {
  const calls = choice!.message.tool_calls?.filter((call) => call.type === 'function') ?? [];
  return {
    reasoning,
    content: choice!.message.content ?? '',
    calls: calls.map((call) => ({ name: call.function.name, arguments: call.function.arguments })),
    finish: choice!.finish_reason,
    usage,
    findings: telltale?.findings.map(({ kind, action }) => `${kind} ${action}`) ?? [],
    attempts: telltale?.attempts,
  };
}
