import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILT_IN_FAMILY_NAMES } from '../../families/src/index.js';
import { cutters, textFrom } from '../../../test/support/arbitraries.js';
import { CLOCK, OSLO, outcome, run, withTools } from './support.js';
import { FORMS, WRITERS } from './writers.js';

const markups = WRITERS.map(({ write }) => write([CLOCK]));
/** Each dialect's markup, in whole, in halves and in tokens, among everything else that a stage looks for. */
const PIECES = [
  ...markups,
  ...markups.flatMap((markup) => markup.split(/(?=Oslo)|(?<=clock)/)),
  ...new Set(markups.flatMap((markup) => markup.split(/(?=[<[])|(?<=[>\]])/))),
  ...'<think> </think> [THINK] [/THINK] <|channel>thought <channel|> <|im_end|> </s> [e~[ <|return|> <|call|> <|end|>'.split(
    ' ',
  ),
  ...'<|start|>assistant <|channel|>analysis<|message|> <|channel|>final<|message|> analysis assistantfinal'.split(' '),
  ...'assistantcommentary <s> `</think>` ` ``` ~~~ Hm 🍮 \n\n'.split(' '),
  `{"name": "clock", "arguments": ${OSLO}}`,
  ...Array.from('<>[]{}"\\,:; \n'),
];
const soup = textFrom(PIECES);
const family = fc.oneof(fc.constant('generic'), fc.constantFrom(...BUILT_IN_FAMILY_NAMES));
const replies = fc.record({
  family,
  request: fc.constantFrom(withTools(), withTools({ response_format: { type: 'json_object' } }), {}),
  known: fc.record({ promptOpens: fc.boolean(), thinkingOff: fc.boolean() }),
  reasoning: fc.oneof(fc.constant(''), soup),
  content: soup,
  calls: fc.array(fc.record({ name: fc.constantFrom('clock', 'ping', ''), arguments: soup }), { maxLength: 1 }),
  finish: fc.constantFrom('stop', 'length', 'tool_calls', null),
});

test('any cut of any reply gives the same result as the whole', () => {
  fc.assert(
    fc.property(replies, cutters, (reply, cut) => {
      expect(run(reply, cut)).toEqual(run(reply));
    }),
  );
});

test('a call that is delivered has a name and an object for arguments', () => {
  fc.assert(
    fc.property(replies, (reply) => {
      for (const call of run(reply).calls) {
        expect([call.name !== '', Object.getPrototypeOf(call.arguments)]).toEqual([true, Object.prototype]);
      }
    }),
  );
});

test('whatever the text, nothing changes unless a finding says so', () => {
  fc.assert(
    fc.property(family, soup, fc.constantFrom('stop', 'length'), (family, content, finish) => {
      const result = run({ family, request: withTools(), content, finish });
      const reported = result.fault !== undefined || result.findings.length > 0;
      expect(reported || result.content === content).toBe(true);
    }),
  );
});

test('markers in the middle of an answer pass byte for byte where no tool may be called', () => {
  const request = fc.constantFrom({}, withTools({ tool_choice: 'none' }));
  fc.assert(
    fc.property(family, request, soup, cutters, (family, request, middle, cut) => {
      const content = `So ${middle}.`;
      expect(run({ family, request, content }, cut)).toMatchObject(outcome({ content, reasoning: '' }));
    }),
  );
});

test('anything in a code fence passes byte for byte', () => {
  const fence = '`'.repeat(16);
  const code = soup.filter((text) => !text.includes(fence));
  fc.assert(
    fc.property(family, code, cutters, (family, code, cut) => {
      const content = `${fence}\n${code}\n${fence}\n`;
      expect(run({ family, request: withTools(), content }, cut)).toMatchObject(outcome({ content, reasoning: '' }));
    }),
  );
});

test('written calls are read back as they were', () => {
  // Tagged values are not escaped, so no reader could tell one that holds its own end tag.
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    textFrom(['\n', ' ', '<', '>', '"', '\\', '}', '```', '</think>', 'null', '7']),
  );
  const call = fc.record({
    name: fc.constant('book'),
    arguments: fc.record(
      {
        room: text,
        nights: fc.integer(),
        paid: fc.boolean(),
        guests: fc.array(text, { maxLength: 3 }),
        extras: fc.record({ cot: fc.constantFrom(null, 1.5, []) }),
      },
      { requiredKeys: ['room'] },
    ),
  });
  const written = fc.array(call, { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(
      fc.constantFrom(...FORMS),
      written,
      fc.constantFrom('', 'Wait.'),
      cutters,
      (form, calls, content, cut) => {
        const result = run({ family: form.family, request: withTools(), content: content + form.write(calls) }, cut);
        expect(result).toMatchObject(outcome({ content, calls, findings: ['tool_call_in_text'] }));
      },
    ),
  );
});
