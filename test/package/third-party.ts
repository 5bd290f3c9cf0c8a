// A plugin as someone else would write it. The test compiles it beside the installed package.
import { type Adapter, invalidRequest, type Plugin, PLUGIN_API_VERSION, renameField } from 'telltale-gateway/plugin';

const loud: Adapter = {
  name: 'loud',
  rules: [
    renameField('loud_seed', 'seed', 'random_seed'),
    {
      name: 'loud_no_whisper',
      apply(body) {
        if (body['whisper']) throw invalidRequest('whisper', 'is not possible');
        return body;
      },
    },
  ],
  stages: [
    (next) => ({
      push: (event) => next.push(event.type === 'text' ? { ...event, text: event.text.toUpperCase() } : event),
      end: (ending) => next.end(ending),
    }),
  ],
};

// @ts-expect-error Were the package's types lost, this would compile.
export const mistaken: Adapter = { name: 'mistaken', defaultTransport: () => 'pigeon' };

export default { apiVersion: PLUGIN_API_VERSION, adapters: [loud] } satisfies Plugin;
