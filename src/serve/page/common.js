// The server, and the page's building blocks. Users' text only ever becomes text nodes.

export const $ = id => document.getElementById(id);

export async function ask(method, path, body) {
  let reply;
  try {
    // Any user and password in the page's own address must not be repeated.
    const url = new URL(path, location.origin + location.pathname);
    reply = await fetch(url, { method, body: body && JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. What you accepted is saved; start it again, and reload.");
  }
  const json = await reply.json();
  if (!reply.ok)
    throw Object.assign(new Error(json.error), { status: reply.status });
  return json;
}

// element("p.note", { title: "..." }, child, "text", ...)
export function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.filter(child => child || child === 0));
  return made;
}

export const note = text => element("p.note", {}, text);
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sameMark = (a, b) => a.start === b.start && a.end === b.end && a.label === b.label;

const HUES = [222, 28, 150, 330, 268, 186, 52, 0, 100, 300];
const typeOrder = JSON.parse(sessionStorage.getItem("exner-types")) ?? [];

// A type keeps the place, and so the colour and the key, that it first had in this tab.
export function placeOf(label) {
  if (!typeOrder.includes(label)) {
    typeOrder.push(label);
    sessionStorage.setItem("exner-types", JSON.stringify(typeOrder));
  }
  return typeOrder.indexOf(label);
}

export function coloured(node, label) {
  const place = placeOf(label);
  node.style.setProperty("--hue", HUES[place % HUES.length] + 13 * Math.floor(place / HUES.length));
  return node;
}

export function markOf(label, ...children) {
  const mark = coloured(element("mark", {}, ...children), label);
  mark.dataset.label = label;
  return mark;
}

const CONTEXT = 60;

// A text with its marks, and its long unmarked stretches shortened. Offsets are code points.
export function marked(text, marks) {
  const letters = Array.from(text), line = element("span.line", { dir: "auto" });
  const plain = (start, end) => {
    const part = letters.slice(start, end);
    if (part.length > 2 * CONTEXT + 20)
      part.splice(CONTEXT, part.length - 2 * CONTEXT, " … ");
    line.append(part.join(""));
  };
  let done = 0;
  for (const mark of marks.filter(Boolean).sort((a, b) => a.start - b.start)) {
    if (mark.start < done)
      continue;
    plain(done, mark.start);
    line.append(markOf(mark.label, letters.slice(mark.start, done = mark.end).join("")));
  }
  plain(done, letters.length);
  return line;
}

export function download(name, lines) {
  const url = URL.createObjectURL(new Blob(lines.map(line => `${line}\n`), { type: "application/x-ndjson" }));
  element("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}
