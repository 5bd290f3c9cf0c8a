/** Each prompt has an answer of its own, so that a mix-up, a gap or a repeat shows. */
export const answerTo = (prompt) => Array.from({ length: 12 }, (_, at) => `${prompt}-${at}`).join(' ');
