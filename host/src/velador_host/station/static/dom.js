// Builds and updates elements. Strings only ever become text nodes, so names and reasons stay text.

const SVG = "http://www.w3.org/2000/svg";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const el = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

// Changes only what differs, so that focus, a selection and a click in progress outlast an update.
export function update(parent, children) {
  children.forEach((next, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(next);
    else if (!present.cloneNode().isEqualNode(next.cloneNode())) present.replaceWith(next);
    else if (!present.isEqualNode(next)) update(present, [...next.childNodes]);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}
