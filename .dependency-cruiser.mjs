const PLUGIN_INTERFACE = '^libs/core/src/plugin\\.ts$';
const COMMON_TO_ADAPTERS = '^libs/adapters/src/common\\.ts$';

/** Which libs each lib may import. */
const MAY_IMPORT = {
  core: [],
  scanning: ['core'],
  store: [],
  families: ['core'],
  adapters: ['core'],
  telemetry: ['core'],
  validation: ['core'],
  plugins: ['core', 'telemetry'],
  config: ['core', 'families', 'plugins', 'validation'],
  harmony: ['core', 'scanning'],
  repair: ['core', 'families', 'scanning', 'harmony'],
  learning: ['core', 'families', 'repair', 'scanning'],
  transports: ['core', 'scanning', 'harmony'],
  apis: ['core', 'store'],
  access: ['core', 'config', 'store', 'telemetry', 'validation'],
  routing: ['core', 'config', 'telemetry'],
  pipeline: [
    'core',
    'apis',
    'config',
    'families',
    'harmony',
    'learning',
    'plugins',
    'repair',
    'routing',
    'telemetry',
    'transports',
  ],
  records: ['core', 'config', 'pipeline', 'store', 'telemetry', 'validation'],
  replay: ['core', 'apis', 'config', 'doctor', 'families', 'pipeline', 'telemetry'],
  doctor: ['core', 'apis', 'config', 'pipeline', 'routing', 'telemetry'],
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([lib, others]) =>
      rule(
        `${lib}-imports`,
        { path: `^libs/${lib}/src` },
        { path: '^(libs|apps)/', pathNot: `^libs/(${[lib, ...others].join('|')})/` },
      ),
    ),
    rule('every-lib-is-listed', { path: '^libs/', pathNot: `^libs/(${Object.keys(MAY_IMPORT).join('|')})/` }, {}),
    rule('libs-are-free-of-nest', { path: '^libs/' }, { path: 'node_modules/(@nestjs|fastify)/' }),
    rule(
      'adapters-use-the-plugin-interface-alone',
      { path: '^libs/adapters/src/([^/]+)/' },
      { path: '^libs/', pathNot: [PLUGIN_INTERFACE, COMMON_TO_ADAPTERS, '^libs/adapters/src/$1/'] },
    ),
    rule('so-does-what-adapters-share', { path: COMMON_TO_ADAPTERS }, { path: '^libs/', pathNot: PLUGIN_INTERFACE }),
    rule('packages-are-runtime-dependencies', {}, { dependencyTypes: ['npm-dev', 'npm-no-pkg'] }),
    rule('imports-resolve', {}, { couldNotResolve: true }),
    rule('no-cycles-even-of-types', { path: '^libs/(pipeline|telemetry)/' }, { circular: true }),
    rule(
      'catalog-knows-no-request',
      { path: '^libs/pipeline/src/catalog/' },
      { path: '^libs/pipeline/src/(?!catalog/)' },
    ),
    rule(
      'conversion-knows-no-loader',
      { path: '^libs/config/src/litellm/' },
      { path: '^libs/config/src/(?!litellm/|settings/|source/)' },
    ),
    rule('source-knows-no-setting', { path: '^libs/config/src/source/' }, { path: '^libs/config/src/(?!source/)' }),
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
