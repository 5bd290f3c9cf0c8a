/** Children that are strings become text nodes: nothing on this page is ever parsed as HTML. */
export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function part<Kind extends HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Leaves a part alone while it is the same, so that a request id stays selected. */
export function fill(id: string, ...children: (Node | string)[]): void {
  const current = part(id);
  const next = current.cloneNode() as HTMLElement;
  next.append(...children);
  if (!current.isEqualNode(next)) current.replaceChildren(...Array.from(next.childNodes));
}

export const clock = (time: number): string => new Date(time).toLocaleTimeString([], { hour12: false });
