import {
  type CallForm,
  type Family,
  type Fields,
  HISTORY_RULE_NAMES,
  LAST_TURNS,
  THINKING_MODES,
} from '#engine/protocol';
import { DIALECT_NAMES } from '#engine/models/families';
import {
  anyFields,
  exactText,
  list,
  map,
  oneOf,
  pattern,
  Required,
  section,
  Setting,
  text,
} from '../validation/index.js';
import { extensible } from './plugins.js';

class MarkerSettings {
  @Required(exactText, 'The text that opens the block.')
  opener!: string;

  @Required(exactText, 'The text that closes the block.')
  closer!: string;
}

/** Plugins see these objects. With `declare`, a member that is not set is absent, and not `undefined`. */
class CallFormSettings implements CallForm {
  @Required(exactText, 'One call, with `{name}` and then `{arguments}`, or with `{envelope}`.')
  call!: string;

  @Setting(exactText, 'The text around the `{calls}` of one turn.')
  declare wrapper?: string;

  @Setting(exactText, 'One argument, with `{key}` and then `{value}` or `{literal}`.', { otherwise: 'JSON' })
  declare argument?: string;

  @Setting(exactText, 'Optional text around a `{value}` that marks it as a string.')
  declare string?: string;

  @Setting(text, "The envelope's member that holds the name.", { otherwise: '`name`' })
  declare name_key?: string;

  @Setting(text, "The envelope's member that holds the arguments.", { otherwise: '`arguments` or `parameters`' })
  declare arguments_key?: string;
}

export class FamilySettings implements Partial<Family> {
  @Required(text, "The name that a model's `family` refers to. The name of a built-in family changes that family.")
  name!: string;

  @Setting(text, 'The family from which unset values are inherited.', {
    otherwise: 'the built-in one of this name, else `generic`',
  })
  extends?: string;

  @Setting(pattern, 'A served name that matches this pattern gets this family. Case is ignored.')
  match?: string;

  @Setting(section(MarkerSettings), 'The markers around reasoning.')
  markers?: Family['markers'];

  @Setting(list(section(MarkerSettings)), 'The markers around an answer, if the model wraps that too.')
  answer_markers?: Family['answer_markers'];

  @Setting(
    oneOf(...THINKING_MODES),
    'Whether the model thinks when the request does not say. `always` and `never` cannot be switched.',
  )
  thinking?: Family['thinking'];

  @Setting(anyFields, 'Request fields that turn thinking on.')
  thinking_on?: Fields;

  @Setting(anyFields, 'Request fields that turn thinking off, or as low as it goes.')
  thinking_off?: Fields;

  @Setting(map(text), 'Values of `reasoning_effort` that the template refuses, each with its replacement.')
  efforts?: Record<string, string>;

  @Setting(list(oneOf(...LAST_TURNS)), 'The kinds of last turn after which the prompt ends inside the reasoning block.')
  prompt_opens_after?: Family['prompt_opens_after'];

  @Setting(
    list(extensible(DIALECT_NAMES)),
    "The formats in which the model writes a tool call as text: built-in ones, or a plugin's.",
  )
  dialects?: Family['dialects'];

  @Setting(
    list(section(CallFormSettings)),
    'Additional tool call formats, exactly as the model writes them. They are tried first.',
  )
  call_forms?: Family['call_forms'];

  @Setting(list(exactText), 'End-of-turn tokens to drop from the very end of a reply.')
  end_tokens?: string[];

  @Setting(
    list(oneOf(...HISTORY_RULE_NAMES)),
    'Rules that rewrite a conversation so that the chat template accepts it.',
  )
  history?: Family['history'];
}

/** The parts of a plugin that are validated like config settings. */
export class PluginMarkup {
  @Setting(list(section(FamilySettings)), 'Its families.')
  families: FamilySettings[] = [];

  @Setting(map(list(section(CallFormSettings))), 'Its call forms, by name.')
  dialects: Record<string, CallForm[]> = {};
}
