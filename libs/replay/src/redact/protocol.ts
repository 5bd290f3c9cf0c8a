// This file lists the names that belong to the APIs and not to a user. Everything else is masked.

const setOf = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

/** The words of which field names, JSON Schema's keywords and fixed values are made. */
const WORDS = setOf(`
  abort add added additional all allowed any arguments array assistant at audio auto base64 boolean budget bytes cache
  cached call calls cancelled chat choice choices chunk code completed completion completions const content continue
  count created data default definitions defs delta dependent description detail details developer dimensions documents
  done echo effort else embedding enable encoding enum eos error examples exclusive failed filter final fingerprint
  finish float format frequency function generation high id ids if ignore image in include incomplete index input
  instructions integer item items json k kwargs length list logprob logprobs low matched max maximum medium message
  messages metadata min minimal minimum mode model multiple n name names none not null nullable number object of one
  options output p parallel param parameters part pattern penalty prefix presence progress prompt properties property
  query reason reasoning ref refusal relevance repetition required response results role schema score seed sequence
  skip special status stop stream strict string suffix summary system temperature template text then thinking title
  token tokens tool tools top total type unique url usage user
`);

export function isProtocol(name: string): boolean {
  return name.split(/[_.$]|(?=[A-Z])/).every((word) => word === '' || WORDS.has(word.toLowerCase()));
}

/** Their values are words of the protocol, such as `assistant`. */
export const LABELS = setOf(`
  role type object finish_reason tool_choice status reason reasoning_effort effort mode encoding_format detail
`);

/** Their numbers are settings and counts. */
export const MEASURE =
  /^(?:n|seed|temperature|dimensions|(?:top|min)_[pkn]|\w*(?:index|tokens|penalty|budget|logprobs)|(?:min|max)[A-Z]\w+)$/;

/** Everything under these fields is user data, including the keys. */
export const DATA = setOf('arguments const default enum examples metadata logit_bias');

/** The keys under these are a user's, and their values are schemas. */
export const NAMED_SCHEMAS = setOf('properties patternProperties dependentSchemas $defs definitions');

/** A stream gives their text in pieces. */
export const STREAMED = setOf('content reasoning reasoning_content refusal text thinking arguments delta');

/** These fields contain those pieces. */
export const CONTAINERS = setOf('choices delta message content thinking tool_calls function');
