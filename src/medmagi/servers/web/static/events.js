export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Listens on the document, so that it also hears from elements that are added later. */
export function on(type, selector, handle, options) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener, options);
}
