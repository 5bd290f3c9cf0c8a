import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  test: { include: ['bench/real-model/*.test.ts'], disableConsoleIntercept: true, testTimeout: 0, hookTimeout: 0 },
});
