import { testExamples } from './examples.js';

testExamples(process.cwd());
