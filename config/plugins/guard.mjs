// Asks a moderation service about each request, and refuses those that it flags. The service speaks OpenAI's
// `/v1/moderations`. If it is down, slow or gives no verdict on a text, the request fails: nothing passes unchecked.
//
//   plugins:
//     - module: ./plugins/guard.mjs
//       timeout: 2s
//       options: { url: 'http://moderation:8000/v1/moderations', token: '${GUARD_TOKEN}', trusted_teams: [research] }

/** @import { HookedBody, PluginFactory } from 'telltale-gateway/plugin' */

/** @type {PluginFactory<{ url: string, token?: string, trusted_teams?: string[] }>} */
export default ({ url, token, trusted_teams: trusted = [] }) => {
  if (!/^https?:\/\//.test(url)) throw new Error('options.url must be the URL of a moderation service');
  if (!Array.isArray(trusted)) throw new Error('options.trusted_teams must be a list');
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };

  return {
    apiVersion: 1,
    async onRequest(body, { id, team, signal, refuse }) {
      if (team && trusted.includes(team)) return;
      const input = textsOf(body);
      if (input.length === 0) return;
      const request = { method: 'POST', headers: { ...headers, 'x-request-id': id }, body: JSON.stringify({ input }) };
      const response = await fetch(url, { ...request, signal, redirect: 'manual' });
      if (!response.ok) throw failure(`HTTP_${response.status}`);
      /** @type {{ results: { flagged: boolean }[] }} */
      const { results } = await response.json();
      if (results.some(({ flagged }) => flagged)) {
        refuse('The request breaks the content policy.', { status: 400, code: 'content_policy_violation' });
      }
      if (!input.every((_, at) => results[at]?.flagged === false)) throw failure('NO_VERDICT');
    },
  };
};

/** An error's code reaches the gateway's log, and its message does not. */
const failure = (/** @type {string} */ code) => Object.assign(new Error('No verdict.'), { code });

/**
 * The text of a conversation, a completion, an embedding or a rerank. Images, token ids, tools and calls go unread.
 * @param {HookedBody} body
 */
function textsOf({ messages = [], prompt, input, query, documents }) {
  const parts = [messages.map(({ content }) => content), prompt, input, query, documents].flat(2);
  return parts.map((part) => Object(part).text ?? part).filter((text) => typeof text === 'string' && text !== '');
}
