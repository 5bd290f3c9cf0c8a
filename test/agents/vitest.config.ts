import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  // The first test of each agent installs it.
  test: { ...base.test, include: ['test/agents/*.test.ts'], exclude: [], testTimeout: 300_000, fileParallelism: false },
});
