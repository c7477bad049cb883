// Refreshes part of the page in place, so that selected text, focus, scroll and open details stay as the user left them.

/** What no attribute reflects. */
const PROPERTIES = ["onclick", "onchange", "checked"];

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection?.type === "Range" && selection.getRangeAt(0).intersectsNode(node);
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key ?? "" : ""}`;

/** @param {HTMLElement} old @param {HTMLElement} next */
function copyAttributes(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style") old.style.cssText = value; // the content security policy forbids the attribute
    else old.setAttribute(name, value);
  }
  for (const name of PROPERTIES.filter((each) => each in next)) Reflect.set(old, name, Reflect.get(next, name));
}

/** @param {Node} old @param {Node} next */
function update(old, next) {
  if (old instanceof HTMLElement && next instanceof HTMLElement) {
    copyAttributes(old, next);
    patch(old, ...next.childNodes);
  } else if (old.nodeValue !== next.nodeValue && !isSelected(old)) {
    old.nodeValue = next.nodeValue;
  }
  return old;
}

/** A node that moves loses focus and selection, so the others move around one that has either. @param {Element} parent @param {Node[]} nodes */
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes].filter((each) => !wanted.has(each))) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    const stays = node !== place && node.parentNode === parent && (node.contains(document.activeElement) || isSelected(node));
    while (stays && place && place !== node) {
      place = place.nextSibling;
      place?.previousSibling?.remove();
    }
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/**
 * As fill(), but keeps each node that has a counterpart: the next of the same tag and key.
 * @param {Element} element @param {Child[]} children
 */
export function patch(element, ...children) {
  /** @type {Map<string, Node[]>} */
  const unused = new Map();
  for (const node of [...element.childNodes].reverse()) {
    const alike = unused.get(identity(node)) ?? [];
    alike.push(node);
    unused.set(identity(node), alike);
  }
  arrange(element, children.flatMap((child) => {
    if (!child) return [];
    const next = typeof child === "string" ? new Text(child) : child;
    const old = unused.get(identity(next))?.pop();
    return [old ? update(old, next) : next];
  }));
}
