import { type ChatTool, type Fields, type Finding, omit } from '#core';
import type { Conversation } from '../api.js';
import { leaveOut } from '../bridge/hosted-tools.js';
import { RequestObject, present } from '../bridge/request-object.js';
import { chatMessages } from './history.js';

/** They are translated here, or mean nothing to a chat route. Any other field passes through. */
const OWN_FIELDS = [
  'cache_control',
  'container',
  'context_management',
  'inference_geo',
  'mcp_servers',
  'metadata',
  'output_config',
  'output_format',
  'service_tier',
  'stop_sequences',
  'system',
  'thinking',
  'tool_choice',
  'tools',
];

const CHOICES = { auto: 'auto', any: 'required', none: 'none' };

export function readRequest(fields: Fields): Pick<Conversation, 'body' | 'thinking' | 'findings' | 'fixes'> {
  const request = new RequestObject(fields);
  const fixes = new Set<string>();
  const findings: Finding[] = [];
  const messages = chatMessages(request, fixes);
  const tools = chatTools(request, findings);
  const output = request.optionalChild('output_config');
  const effort = output?.optionalText('effort');
  const translated = {
    tools: tools.length > 0 ? tools : undefined,
    ...choiceFields(request.optionalChild('tool_choice'), tools),
    stop: fields['stop_sequences'],
    user: request.optionalChild('metadata')?.optionalText('user_id'),
    reasoning_effort: effort === 'max' ? 'high' : effort,
    response_format: responseFormat(output?.optionalChild('format') ?? request.optionalChild('output_format')),
  };
  const passed = present(omit(fields, ...OWN_FIELDS));
  const body = { ...passed, ...present(translated), model: request.text('model'), messages };
  const thinking = request.optionalChild('thinking')?.oneOf('type', ['enabled', 'adaptive', 'disabled']);
  return { body, thinking: thinking && thinking !== 'disabled', findings, fixes };
}

function chatTools(request: RequestObject, findings: Finding[]): ChatTool[] {
  if (request.children('mcp_servers').length > 0) {
    throw request.unsupported('mcp_servers', "connect to them in the client, and declare their tools in 'tools'");
  }
  return request.children('tools').flatMap((tool): ChatTool[] => {
    if ((tool.optionalText('type') ?? 'custom') !== 'custom') {
      findings.push(leaveOut(tool, "'custom', or absent"));
      return [];
    }
    const parameters = tool.child('input_schema').fields;
    const about = present({ description: tool.optionalText('description'), ...tool.pick('strict') });
    return [{ type: 'function', function: { name: tool.name('name'), ...about, parameters } }];
  });
}

function choiceFields(choice: RequestObject | undefined, tools: ChatTool[]): Fields {
  if (!choice) return {};
  const type = choice.oneOf('type', ['auto', 'any', 'none', 'tool']);
  const parallel = choice.fields['disable_parallel_tool_use'] === true ? { parallel_tool_calls: false } : {};
  if (type !== 'tool') return { tool_choice: CHOICES[type], ...parallel };
  const name = choice.name('name');
  if (!tools.some((tool) => tool.function.name === name)) {
    throw choice.invalid('name', "must name one of the request's custom tools");
  }
  return { tool_choice: { type: 'function', function: { name } }, ...parallel };
}

function responseFormat(format: RequestObject | undefined): Fields | undefined {
  if (!format) return undefined;
  const type = format.oneOf('type', ['json_schema']);
  return { type, json_schema: { name: 'response', schema: format.child('schema').fields } };
}
