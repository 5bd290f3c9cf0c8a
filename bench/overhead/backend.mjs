// The simulated vLLM behind every subject. Its argument is the port.
import { startSimulator } from '#simulator';
import { ANSWER, REASONING } from './texts.mjs';

const reply = { reasoning: REASONING, content: ANSWER };

await startSimulator({
  server: 'vllm',
  port: Number(process.argv[2]),
  keep: 0,
  models: {
    qwen3: ({ stream }) => ({ ...reply, pace: stream ? 10 : undefined }),
    'qwen3-slow': { ...reply, pace: 1000 },
    'gpt-oss': { harmony: `<|channel|>final<|message|>${ANSWER}<|return|>` },
  },
});
