// The loop: suggest a text, take the user's marks, save them. The server holds the examples and the
// types. This tab holds the text in hand and what can be undone, and both outlast a reload.
import { $, ask, coloured, counted, download, element, placeOf, sameMark } from "./common.js";
import { Editor } from "./editor.js";
import { showChanges, showExamples, showReasons, showScores, showSuspects } from "./panels.js";

const KEPT_UNDOS = 300, PAGE_OF_EXAMPLES = 8, PAGE_OF_RESULTS = 500;

const editor = new Editor($("text"), showControls);
let status, examples = [], isExhausted = false, shownExamples = PAGE_OF_EXAMPLES;
// The text in hand: { text, marks, origin }, with `textId` if it was suggested or `exampleId` and its
// `version` if it is being corrected.
let task = null;
// Each step is the task as it was, with the example that was `added` or `changed`, or a `skipped` text's id.
let undos = [];

// With a version, the server refuses to change an example that is no longer as this tab saw it.
const edit = (method, path, body, version) =>
  ask(method, `${path}?run=${status.run}${version ? `&version=${version}` : ""}`, body);
const bare = marks => marks.map(({ start, end, label }) => ({ start, end, label }));
const squeezed = text => text.replace(/\s/g, "");
const exampleWith = text => examples.find(example => squeezed(example.text) === squeezed(text));
const fileName = () => status.file?.split("/").at(-1);
const inHand = () => task && { ...task, marks: editor.marks };

function remember() {
  undos = undos.slice(-KEPT_UNDOS);
  try {
    sessionStorage.setItem("exner", JSON.stringify({ run: status.run, task: inHand(), undos }));
  } catch {
    sessionStorage.removeItem("exner"); // it is full, and an older state would mislead
  }
}

function showTrouble(message) {
  $("trouble").hidden = !message;
  $("trouble").textContent = message ?? "";
}

// One at a time. Keys that come meanwhile were meant for a text that is gone, so they are dropped.
let isBusy = false;
async function act(action) {
  if (isBusy)
    return;
  $("work").classList.toggle("busy", isBusy = true);
  try {
    await action();
    showTrouble(status.locked);
  } catch (error) {
    showTrouble(error.message);
    if (error.status)
      await refresh().catch(() => {}); // what this tab knows may be out of date
  }
  $("work").classList.toggle("busy", isBusy = false);
  if (status)
    showControls();
}

// These replies are slow, so only one is awaited at a time, and the latest wish is the one served.
let isReviewing = false, wish = null;
async function review(withProgress) {
  wish = { withProgress: withProgress || wish?.withProgress };
  if (isReviewing)
    return;
  isReviewing = true;
  while (wish) {
    const { withProgress } = wish, text = task?.text;
    wish = null;
    const { results, error } = text ? await ask("POST", "explain", { texts: [text] }).catch(error => ({ error })) : {};
    if (task?.text === text)
      showReasons(results?.[0].entities ?? [], error?.message ?? "There is no guess here.", openText);
    const progress = withProgress && await ask("GET", "progress").catch(error => showTrouble(error.message));
    if (progress) {
      showScores(progress);
      showChanges(progress, exampleWith, openText);
      showSuspects(progress, openExample);
    }
  }
  isReviewing = false;
}

const typesInOrder = () => status.types.toSorted((a, b) => placeOf(a.name) - placeOf(b.name));

function showStatus() {
  const parts = [fileName(), counted(status.examples, "example"), status.texts > 0 && counted(status.texts, "text")];
  $("summary").textContent = parts.filter(Boolean).join(" · ");
  $("summary").title = status.file ?? "";
  $("download-results").hidden = status.texts === 0;
  status.types.forEach(type => placeOf(type.name));
  $("types").replaceChildren(...typesInOrder().map(({ name, marks }, i) => element("li", {},
    coloured(element("button.type", { onclick: () => relabel(name) }, i < 9 && element("kbd", {}, i + 1), " ",
                     element("bdi", {}, name), " ", element("small", {}, marks)), name),
    marks === 0 && element("button.drop", { ariaLabel: `Remove the type ${name}`, onclick: () => dropType(name) }, "×"))));
  $("type-names").replaceChildren(...status.types.map(type => element("option", { value: type.name })));
  showExamples(examples, shownExamples, openExample);
}

function hint() {
  const { selection, marks } = editor, [first, second] = editor.selectedMarks();
  if (!selection)
    return `${marks.length > 0 ? "Correct what is wrong, and mark what is missing." : "Mark every entity, if there is any."
            } Select words with the mouse or the arrow keys.`;
  const words = `“${editor.slice(selection).slice(0, 60)}”`;
  return first && !second && sameMark(first, { ...selection, label: first.label })
    ? `${words} is ${first.label}. Choose another type, or delete the mark.`
    : `${words}: choose its type above, or press its number.`;
}

function showControls() {
  const isNew = status.types.length === 0, isCorrecting = task?.exampleId !== undefined;
  $("welcome").hidden = !isNew;
  $("actions").hidden = isNew && undos.length === 0;
  $("sheet").hidden = !task || isNew;
  $("nothing").hidden = Boolean(task) || isNew;
  $("nothing").textContent = isExhausted ? "Every text is labelled or skipped."
    : `Type a text below${status.texts > 0 ? "" : ", or start the server with --text FILE for suggestions"}.`;
  $("origin").textContent = task?.origin ?? "";
  $("hint").textContent = hint();
  $("accept").firstChild.textContent = isCorrecting ? "Save " : editor.marks.length > 0 ? "Accept " : "Accept with no entity ";
  $("skip").firstChild.textContent = isCorrecting ? "Cancel " : "Skip ";
  $("accept").disabled = $("skip").disabled = $("sheet").hidden;
  $("unmark").disabled = editor.selectedMarks().length === 0;
  $("remove").hidden = !isCorrecting;
  $("undo").disabled = undos.length === 0;
  remember();
}

function take(next, takesFocus = true) {
  task = next;
  editor.open(task?.text ?? "", task?.marks ?? []);
  showReasons([], task ? "Looking…" : "There is no text in hand.");
  if (takesFocus)
    (status.types.length === 0 ? $("type-name") : $("text")).focus();
}

const guessesOf = record => record.entities.map(({ start, end, label, score }) => ({ start, end, label, score }))
  .filter((mark, i, all) => all.slice(0, i).every(before => before.end <= mark.start));

async function suggestion() {
  if (status.texts === 0 || status.types.length === 0)
    return null;
  const { results: [record], texts: [first] } = await ask("GET", "suggest?count=1");
  isExhausted = !record;
  const origin = record && `${record.worth > 0 ? "exner is least sure of this one" : "Next"} · line ${record.line}`;
  return record ? { text: first.text, marks: guessesOf(record), textId: first.id, origin } : null;
}

async function refresh() {
  [status, { examples }] = await Promise.all([ask("GET", "status"), ask("GET", "examples")]);
  showStatus();
}

// After a change. A text that was put aside for a correction comes back. The one in hand is done with, come what may.
async function moveOn(message) {
  let next = task?.aside && !exampleWith(task.aside.text) ? task.aside : null;
  $("saved").textContent = message;
  try {
    next ??= await suggestion();
  } finally {
    take(next);
  }
  await refresh();
  review(true);
}

const accept = () => $("sheet").hidden || act(async () => {
  const done = inHand(), example = { text: done.text, entities: bare(done.marks) };
  await refresh();
  const isCorrection = examples.some(old => old.id === done.exampleId);
  if (!isCorrection && exampleWith(done.text)) {
    undos.push({ task: done });
    take(correctionOf(exampleWith(done.text)));
    throw new Error("This text has been labelled elsewhere meanwhile. Here it is as it was saved.");
  }
  const { id, version } = await (isCorrection ? edit("PUT", `examples/${done.exampleId}`, example, done.version)
                                              : edit("POST", "examples", example));
  undos.push({ task: done, [isCorrection ? "changed" : "added"]: { id, version } });
  await moveOn(`Saved in ${fileName()}`);
});

const skip = () => $("sheet").hidden || act(async () => {
  if (task.textId)
    await edit("POST", `skip/${task.textId}`);
  undos.push({ task: inHand(), skipped: task.textId });
  await moveOn(task.textId ? "Skipped" : "");
});

const remove = () => act(async () => {
  await edit("DELETE", `examples/${task.exampleId}`, null, task.version);
  undos.push({ task: inHand(), changed: { id: task.exampleId } });
  await moveOn("Deleted the example");
});

// A step that an edit from elsewhere has overtaken is dropped, so that those before it can still be undone.
const undo = () => undos.length === 0 || act(async () => {
  const { added, changed, skipped } = undos.at(-1);
  try {
    if (added)
      await edit("DELETE", `examples/${added.id}`, null, added.version);
    if (changed)
      await edit("POST", `undo/${changed.id}`, null, changed.version);
    if (skipped)
      await edit("DELETE", `skip/${skipped}`);
  } catch (error) {
    if (error.status && !(await ask("GET", "status")).locked)
      undos.pop();
    throw error;
  }
  take(undos.pop().task);
  $("saved").textContent = "Undone";
  await refresh();
  review(true);
});

function relabel(label) {
  if (!isBusy && editor.selection && (label !== null || editor.selectedMarks().length > 0)) {
    undos.push({ task: inHand() });
    editor.relabel(label);
  }
  $("text").focus();
}

function putAside(next) {
  take({ ...next, aside: task?.textId ? inHand() : task?.aside });
  $("work").scrollIntoView({ block: "nearest" });
  review(false);
}

const correctionOf = ({ id, version, text, entities, line }) =>
  ({ text, marks: bare(entities), exampleId: id, version, origin: `Your example · line ${line}` });

const openExample = (id, place) => act(async () => {
  await refresh();
  const example = examples.find(old => old.id === id);
  if (!example)
    throw new Error("That example has been changed or deleted elsewhere. The list is now up to date.");
  putAside(correctionOf(example));
  editor.select(place && place.end <= Array.from(example.text).length ? place : null);
});

function openText(text) {
  if (exampleWith(text))
    return openExample(exampleWith(text).id);
  act(async () => {
    const { results: [record] } = await ask("POST", "tag", { texts: [text] });
    putAside({ text, marks: guessesOf(record), origin: "A text of your choice" });
  });
}

// Guesses that the user has not touched follow the types.
async function nameTypes(names) {
  status = await edit("PUT", "types", { types: names });
  showStatus();
  const isUntouched = task?.textId && !editor.selection && undos.at(-1)?.task?.text !== task.text;
  if (!task || isUntouched)
    take(await suggestion(), false);
  review(true);
}

const namedTypes = () => status.types.filter(type => type.named).map(type => type.name);
const dropType = name => act(() => nameTypes(namedTypes().filter(other => other !== name)));

$("new-type").onsubmit = async event => {
  event.preventDefault();
  const typed = $("type-name").value.trim();
  const known = () => status.types.find(type => type.name.toLowerCase() === typed.toLowerCase())?.name;
  if (!typed)
    return $("text").focus();
  $("type-name").value = "";
  while (isBusy)
    await new Promise(done => setTimeout(done, 20));
  if (!known())
    await act(() => nameTypes([...namedTypes(), typed]));
  if (!known())
    $("type-name").value ||= typed;
  else if (editor.selection)
    relabel(known());
};

$("own").onsubmit = event => {
  event.preventDefault();
  if (document.activeElement === $("own-text") && $("own-text").value.trim()) {
    openText($("own-text").value);
    $("own-text").value = "";
  }
};

$("download-examples").onclick = () => act(async () => {
  await refresh();
  download("examples.jsonl", examples.map(({ text, entities }) => JSON.stringify({ text, entities })));
});

$("download-results").onclick = async ({ currentTarget: button }) => {
  const label = button.textContent, lines = [];
  button.disabled = true;
  try {
    while (lines.length < status.texts) {
      button.textContent = `Tagging: ${Math.round(100 * lines.length / status.texts)}%`;
      const page = await ask("GET", `results?start=${lines.length}&count=${PAGE_OF_RESULTS}`);
      if (page.texts !== status.texts)
        throw new Error("The server has started again with other texts; reload the page.");
      lines.push(...page.lines);
    }
    download("results.jsonl", lines);
  } catch (error) {
    showTrouble(error.message);
  }
  Object.assign(button, { disabled: false, textContent: label });
};

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const showTheme = () => document.documentElement.classList.toggle(
  "dark", (localStorage.getItem("exner-theme") ?? (systemIsDark.matches ? "dark" : "light")) === "dark");
systemIsDark.onchange = showTheme;
$("theme").onclick = () => {
  localStorage.setItem("exner-theme", document.documentElement.classList.contains("dark") ? "light" : "dark");
  showTheme();
};

$("accept").onclick = accept;
$("skip").onclick = skip;
$("unmark").onclick = () => relabel(null);
$("remove").onclick = remove;
$("undo").onclick = undo;
$("show-help").onclick = () => $("help").showModal();
$("search").oninput = () => showExamples(examples, shownExamples, openExample);
$("more").onclick = () => showExamples(examples, shownExamples *= 4, openExample);

function sideways(event, toTheRight) {
  const forward = toTheRight !== editor.isRightToLeft();
  if (event.shiftKey)
    editor.stretch(forward);
  else
    editor.step(forward);
  $("text").focus();
}

const keys = new Map(Object.entries({
  enter: accept,
  s: skip,
  u: undo,
  t: () => $("type-name").focus(),
  n: () => $("own-text").focus(),
  "/": () => $("search").focus(),
  "?": () => $("help").showModal(),
  delete: () => relabel(null),
  backspace: () => relabel(null),
  arrowleft: event => sideways(event, false),
  arrowright: event => sideways(event, true),
  arrowup: () => editor.stepToMark(false),
  arrowdown: () => editor.stepToMark(true),
  "[": () => editor.trim(true),
  "]": () => editor.trim(false),
  escape: () => editor.select(null),
}));

// A layout with other letters keeps the keys where they are.
function keyOf({ key, code }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  return (place && /^[^\x00-\x7f]$/.test(key) ? place : key).toLowerCase();
}

document.addEventListener("keydown", event => {
  const key = keyOf(event), { target } = event;
  if (!status || $("help").open || event.isComposing)
    return;
  if (key === "escape" && target !== $("text"))
    return $("text").focus();
  const isOnText = target === $("text") || target === document.body;
  if (target.matches("input") || (!isOnText && ["enter", "arrowup", "arrowdown"].includes(key)))
    return;
  const type = /^[1-9]$/.test(key) && typesInOrder()[key - 1];
  const action = event.metaKey || (event.ctrlKey && !event.altKey) ? key === "z" && !event.shiftKey && undo
               : type ? () => relabel(type.name) : keys.get(key);
  if (!action || (event.altKey && key.startsWith("arrow")))
    return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) // a held Enter would accept texts unseen
    action(event);
});

showTheme();
act(async () => {
  await refresh();
  const kept = JSON.parse(sessionStorage.getItem("exner"));
  if (kept?.run === status.run)
    undos = kept.undos;
  try {
    take(kept?.run === status.run && kept.task ? kept.task : await suggestion());
  } finally {
    review(true);
  }
});
