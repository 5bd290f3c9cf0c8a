import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  test: { include: ['test/live/*.test.ts'], reporters: 'verbose', testTimeout: 300_000, hookTimeout: 1_800_000 },
});
