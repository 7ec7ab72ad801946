// Pages are built afresh from the API's data, and then patched into the document. Text only ever becomes text
// nodes and attribute values.

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes Those that are false, null or undefined are left out.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) Reflect.set(element, name, value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  };
  add(children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Record<string, unknown>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(node: Node) => string} */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * Gives `current` the children of `wanted`, keeping the nodes that it can, and with them the focus, the
 * selection, the scroll and what is being typed. A `data-key` ties a node to one record.
 * @param {Element} current
 * @param {Element} wanted
 */
export function patchChildren(current, wanted) {
  const old = [...current.childNodes];
  const nodes = [...wanted.childNodes].map((node) => {
    const index = old.findIndex((candidate) => identity(candidate) === identity(node));
    return index < 0 ? node : patch(old.splice(index, 1)[0], node);
  });
  old.forEach((node) => node.remove());
  let position = current.firstChild;
  for (const node of nodes) {
    if (node === position) position = position.nextSibling;
    else current.insertBefore(node, position);
  }
}

/** @type {(current: ChildNode, wanted: ChildNode) => ChildNode} */
function patch(current, wanted) {
  if (!(current instanceof Element && wanted instanceof Element)) {
    if (current.nodeValue !== wanted.nodeValue) current.nodeValue = wanted.nodeValue;
    return current;
  }
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of [...wanted.attributes]) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(current, name, Reflect.get(wanted, name));
  const isField = wanted instanceof HTMLInputElement || wanted instanceof HTMLSelectElement;
  const value = isField ? wanted.value : null;
  patchChildren(current, wanted);
  if (isField && current !== document.activeElement) Reflect.set(current, "value", value);
  return current;
}
