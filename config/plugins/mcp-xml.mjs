// Reads the tool calls of models that were trained to write them as MCP requests in XML, as MiroThinker was:
//
//   <use_mcp_tool>
//   <server_name>default</server_name>
//   <tool_name>get_weather</tool_name>
//   <arguments>
//   {"city": "Oslo"}
//   </arguments>
//   </use_mcp_tool>
//
// A model whose name has `mirothinker` in it gets the family. Any other family can list the form in its `dialects`.

/** @type {import('telltale-gateway/plugin').Plugin} */
export default {
  apiVersion: 1,
  dialects: {
    'mcp-xml': [
      {
        call:
          '<use_mcp_tool> <server_name>{id}</server_name> <tool_name>{name}</tool_name> ' +
          '<arguments>{arguments}</arguments> </use_mcp_tool>',
      },
    ],
  },
  families: [{ name: 'mirothinker', extends: 'qwen3', match: 'mirothinker', dialects: ['mcp-xml'] }],
};
