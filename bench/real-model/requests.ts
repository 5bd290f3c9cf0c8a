// 144 requests for a call and 60 for JSON: each subject in several wordings, with several things to ask about.
const string = { type: 'string' };
const boolean = { type: 'boolean' };
const between = (minimum: number, maximum: number, type = 'integer') => ({ type, minimum, maximum });
const among = (...choices: string[]) => ({ type: 'string', enum: choices });
const like = (pattern: string) => ({ type: 'string', pattern });
const list = (items: object, more = {}) => ({ type: 'array', items, ...more });
/** A member whose name ends in `?` is optional. */
const object = (members: Record<string, object>) => ({
  type: 'object',
  properties: Object.fromEntries(Object.entries(members).map(([key, schema]) => [key.replace('?', ''), schema])),
  required: Object.keys(members).filter((key) => !key.endsWith('?')),
  additionalProperties: false,
});

type Subject = [name: string, schema: object, wordings: string[], things: string[]];

// prettier-ignore
const TOOLS: Subject[] = [
  ['get_weather', object({ city: string, unit: among('celsius', 'fahrenheit') }),
    ['What is the weather in %?', 'How warm is % today, in degrees F?', 'Do I need a coat in %?'], ['Oslo', 'São Paulo', 'Kyoto', 'Addis Ababa']],
  ['read_file', object({ path: string, 'limit?': between(1, 500) }),
    ['Show me %.', 'Read the first 20 lines of %.', 'Open % and read 2000 lines.'], ['README.md', 'src/main.rs', '/etc/hosts', 'notes 2024.txt']],
  ['write_file', object({ path: string, text: string }),
    ['Write % to a.txt.', 'Create hello.py containing %.', 'Save this as note.md: %'], ['the word "done"', 'print("hi")', 'two lines: yes and no', 'C:\\temp']],
  ['edit_file', object({ path: string, edits: list(object({ old: string, new: string }), { minItems: 1 }) }),
    ['In app.js, replace %.', 'Edit config.ini: replace %.', 'Please replace % in main.c.'], ['foo with bar', '8080 with 9090', 'var with let', 'TODO with DONE']],
  ['set_timer', object({ seconds: between(1, 86400), 'label?': string }),
    ['Set a timer for %.', 'Remind me about the tea in %.', 'Wake me in %.'], ['90 seconds', 'five minutes', 'an hour and a half', '2.5 minutes']],
  ['book_room', object({ date: like('^\\d{4}-\\d{2}-\\d{2}$'), guests: between(1, 8), breakfast: boolean }),
    ['Book a room on % for two.', 'We are 3, arriving %, no breakfast.', 'One night on %, just me, with breakfast.'], ['2027-03-01', 'May 5th 2027', '14/02/2027', "New Year's Eve 2027"]],
  ['send_mail', object({ to: list(like('^\\S+@\\S+$'), { minItems: 1, uniqueItems: true }), subject: { ...string, maxLength: 30 } }),
    ['Mail % about lunch.', 'Tell % that the build is fixed.', 'Send % the subject "Minutes".'], ['kim@example.com', 'a@example.org and b@example.org', 'ops@example.net', 'the desk at help@example.com']],
  ['set_status', object({ ticket: between(1, 99999), status: among('open', 'blocked', 'done') }),
    ['Ticket 42 is %.', 'Mark #1307 as %.', 'Ticket seven: %.'], ['finished', 'done', 'stuck', 'reopened']],
  ['convert', object({ amount: { type: 'number', exclusiveMinimum: 0 }, from: like('^[A-Z]{3}$'), to: like('^[A-Z]{3}$') }),
    ['Convert % to euros.', 'How much is % in JPY?', 'Change % into pounds.'], ['20 USD', '$1,250.50', 'ten Swiss francs', '0.5 NOK']],
  ['search', object({ query: string, 'tags?': list(string, { maxItems: 3 }), 'page?': between(1, 50) }),
    ['Search for %.', 'Find %, tagged docs and howto.', 'Get the second page of results for %.'], ['rust lifetimes', 'sourdough', '"exact phrase"', 'C++ modules']],
  ['move_to', object({ point: object({ lat: between(-90, 90, 'number'), lon: between(-180, 180, 'number') }), 'zoom?': between(0, 20) }),
    ['Move the map to %.', 'Centre on % at zoom 12.', 'Go to %, zoomed in fully.'], ['59.9, 10.7', '33.9 S, 151.2 E', 'Paris', 'the North Pole']],
  ['set_light', object({ room: string, colour: like('^#[0-9a-f]{6}$'), brightness: between(0, 1, 'number') }),
    ['Make the kitchen %.', 'Bedroom light: %, at 50%.', 'Set the hall to %, full brightness.'], ['red', '#00ff88', 'warm white', 'dark blue']],
];

// prettier-ignore
const ANSWERS: Subject[] = [
  ['person', object({ name: string, age: between(0, 120) }),
    ['Extract the person: %', 'Give name and age as JSON. %'], ['Ada is 36.', 'Bo turned forty.', 'Mr. Li, born 90 years ago.', 'Eve, a newborn.', "Zoë O'Neil (27)"]],
  ['sentiment', object({ label: among('positive', 'negative', 'mixed'), confidence: between(0, 1, 'number') }),
    ['Classify: %', 'Rate the sentiment, with your confidence in percent: %'], ['I love it.', 'Never again.', 'Good food, slow service.', 'Meh.', 'Best. Day. Ever.']],
  ['keywords', object({ keywords: list(string, { minItems: 2, maxItems: 4, uniqueItems: true }) }),
    ['List keywords for: %', 'Tag this text: %'], ['Bees dance to share directions.', 'Rates rose again.', 'Tea', 'The rover found ice on Mars.', 'Go go go!']],
  ['event', object({ title: { ...string, maxLength: 40 }, day: like('^\\d{4}-\\d{2}-\\d{2}$') }),
    ['Make a calendar entry: %', 'As JSON: %'], ['Dentist on 3 March 2027.', 'Launch, 2027-07-01.', 'Party on Christmas Day 2027.', 'Exam 9/10/2027.', 'Tax due end of April 2027.']],
  ['order', object({ items: list(object({ name: string, count: between(1, 20) }), { minItems: 1 }) }),
    ['Take this order: %', 'Turn into JSON: %'], ['two teas', 'a dozen eggs', '3 buns and a coffee', '50 stamps', 'one soup, no bread']],
  ['any', {}, ['Describe % in a small JSON object.', 'Reply in JSON with one fact about %.'], ['Norway', 'the Moon', 'salt', 'a violin', 'the number 7']],
];

const promptsOf = ([, , wordings, things]: Subject) =>
  wordings.flatMap((wording) => things.map((thing) => [{ role: 'user', content: wording.replace('%', () => thing) }]));

const toolOf = ([name, parameters]: Subject) => ({ type: 'function', function: { name, parameters } });

const forCalls = TOOLS.flatMap((subject, at) => {
  // Every third subject has another's tool beside its own.
  const tools = (at % 3 === 0 ? [subject, TOOLS[at + 1]] : [subject]).map(toolOf);
  const choices = ['auto', 'auto', 'required', { type: 'function', function: { name: subject[0] } }];
  return promptsOf(subject).map((messages, turn) => ({ messages, tools, tool_choice: choices[(at + turn) % 4] }));
});

const forJson = ANSWERS.flatMap((subject) => {
  const [name, schema] = subject;
  const format = name === 'any' ? { type: 'json_object' } : { type: 'json_schema', json_schema: { name, schema } };
  return promptsOf(subject).map((messages) => ({ messages, response_format: format }));
});

export const REQUESTS = [...forCalls, ...forJson].map((request, at) => ({
  ...request,
  stream: at % 3 === 0,
  temperature: 0,
  max_tokens: 128,
}));
