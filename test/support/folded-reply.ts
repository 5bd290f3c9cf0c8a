/** A chat reply in one form, whether it was streamed or not. */
export async function foldedReply(openai, body) {
  const reply = { reasoning: '', content: '', calls: [], finish: undefined, findings: [], attempts: 1 };
  const response: AsyncIterable<object> = await openai.chat.completions.create(body);
  for await (const { choices, telltale } of body.stream ? response : [response]) {
    if (telltale) Object.assign(reply, telltale, { findings: telltale.findings.map(({ kind }) => kind) });
    const { delta, message = delta ?? {}, finish_reason } = choices[0] ?? {};
    reply.reasoning += message.reasoning_content ?? message.reasoning ?? '';
    reply.content += message.content ?? '';
    reply.finish = finish_reason ?? reply.finish;
    for (const [at, { index = at, function: piece }] of (message.tool_calls ?? []).entries()) {
      const call = (reply.calls[index] ??= { name: '', arguments: '' });
      call.name += piece.name ?? '';
      call.arguments += piece.arguments ?? '';
    }
  }
  return reply;
}
