const ENGINE = 'libs/engine/src';
const PLUGIN_INTERFACE = `^${ENGINE}/protocol/plugin\\.ts$`;
const ADAPTERS = `${ENGINE}/backends/adapters`;
const COMMON_TO_ADAPTERS = `^${ADAPTERS}/common\\.ts$`;

/** Which other libs each lib may import. The engine imports none. */
const LIBS = {
  engine: [],
  storage: [],
  apis: ['engine'],
  observability: ['engine'],
  plugins: ['engine', 'observability'],
  config: ['engine', 'plugins'],
  auth: ['engine', 'config', 'storage', 'observability'],
  routing: ['engine', 'config', 'observability', 'plugins'],
  fetch: ['engine', 'apis'],
  replay: ['engine', 'apis', 'config', 'fetch', 'observability', 'routing'],
};

/** Which other parts of the engine each part may import, besides `protocol`. */
const ENGINE_PARTS = {
  protocol: [],
  parsing: ['models/families'],
  'models/families': [],
  'models/harmony': ['parsing'],
  'models/learning': ['models/families', 'parsing', 'repair'],
  repair: ['models/families', 'models/harmony', 'parsing'],
  'backends/adapters': [],
  'backends/transports': ['models/harmony', 'parsing'],
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const anyOf = (names) => `(${names.join('|')})`;

export default {
  forbidden: [
    ...Object.entries(LIBS).map(([lib, others]) =>
      rule(
        `${lib}-imports`,
        { path: `^libs/${lib}/src` },
        { path: '^(libs|apps)/', pathNot: `^libs/${anyOf([lib, ...others])}/` },
      ),
    ),
    ...Object.entries(ENGINE_PARTS).map(([part, others]) =>
      rule(
        `engine-${part}-imports`,
        { path: `^${ENGINE}/${part}/` },
        { path: `^${ENGINE}/`, pathNot: `^${ENGINE}/${anyOf([part, 'protocol', ...others])}/` },
      ),
    ),
    rule('every-lib-is-listed', { path: '^libs/', pathNot: `^libs/${anyOf(Object.keys(LIBS))}/` }, {}),
    rule('the-gateway-imports-no-command', { path: '^apps/gateway/' }, { path: '^apps/(cli|simulator)/' }),
    rule('libs-are-free-of-nest', { path: '^libs/' }, { path: 'node_modules/(@nestjs|fastify)/' }),
    rule(
      'the-library-loads-no-gateway-package',
      { path: '^libs/(engine|apis|fetch)/' },
      { path: 'node_modules/(ioredis|prom-client|pino|class-validator|@opentelemetry)/' },
    ),
    rule(
      'adapters-use-the-plugin-interface-alone',
      { path: `^${ADAPTERS}/([^/]+)/` },
      { path: '^libs/', pathNot: [PLUGIN_INTERFACE, COMMON_TO_ADAPTERS, `^${ADAPTERS}/$1/`] },
    ),
    rule('so-does-what-adapters-share', { path: COMMON_TO_ADAPTERS }, { path: '^libs/', pathNot: PLUGIN_INTERFACE }),
    rule('packages-are-runtime-dependencies', {}, { dependencyTypes: ['npm-dev', 'npm-no-pkg'] }),
    rule('imports-resolve', {}, { couldNotResolve: true }),
    rule('no-cycles-even-of-types', { path: '^libs/observability/' }, { circular: true }),
    rule(
      'conversion-knows-no-loader',
      { path: '^libs/config/src/litellm/' },
      { path: '^libs/config/src/(?!litellm/|settings/|source/|validation/)' },
    ),
    rule(
      'source-knows-no-setting',
      { path: '^libs/config/src/source/' },
      { path: '^libs/config/src/(?!source/|validation/)' },
    ),
    rule('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
  ],
  options: {
    exclude: '^(apps|libs)/[^/]+/test/',
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['telltale-source', 'import', 'node', 'default', 'types'],
    },
  },
};
