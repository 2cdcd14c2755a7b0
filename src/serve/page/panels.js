// The panels around the text. Each is drawn whole from one reply of the server.
import { $, coloured, counted, element, marked, markOf, note, placeOf, sameMark } from "./common.js";

const SVG = "http://www.w3.org/2000/svg";
const SHOWN_CHANGES = 30;

const row = (onclick, ...children) => element("li", {}, element("button.row", { onclick }, ...children));

function difference(now, before) {
  const by = before === undefined ? 0 : Math.round(now) - Math.round(before);
  return by !== 0 && element(by > 0 ? "span.up" : "span.down", {}, `${by > 0 ? "▲" : "▼"} ${Math.abs(by)}`);
}

function growth(history) {
  const svg = document.createElementNS(SVG, "svg"), line = document.createElementNS(SVG, "polyline");
  const scores = history.map(point => point.f1), least = Math.min(...scores), most = Math.max(...scores, least + 10);
  line.setAttribute("points", scores.map((f1, i) => `${i},${(most - f1) / (most - least)}`).join(" "));
  svg.append(line);
  for (const [name, value] of Object.entries({
    class: "growth", viewBox: `0 0 ${scores.length - 1} 1`, preserveAspectRatio: "none", role: "img",
    "aria-label": `From ${Math.round(scores[0])} to ${Math.round(scores.at(-1))}`,
  }))
    svg.setAttribute(name, value);
  return svg;
}

export function showScores({ audit, history }) {
  if (!audit)
    return $("scores").replaceChildren(note("It appears once you have two examples, and a mark."));
  const before = history.at(-2);
  const rows = Object.entries(audit.types).sort(([a], [b]) => placeOf(a) - placeOf(b)).map(([label, { f1, gold }]) => {
    const bar = coloured(element("div.bar"), label);
    const was = before && Object.hasOwn(before.types, label) ? before.types[label] : undefined;
    bar.style.width = `${f1}%`;
    return element("tr", { title: counted(gold, "mark") }, element("th", { scope: "row", dir: "auto" }, label),
                   element("td.track", {}, bar), element("td", {}, gold > 0 ? Math.round(f1) : "no mark"),
                   element("td", {}, difference(f1, was)));
  });
  $("scores").replaceChildren(
    element("div.headline", {}, element("strong", {}, Math.round(audit.f1)), difference(audit.f1, before?.f1),
            element("span.note", {}, `from ${counted(audit.examples, "example")}`)),
    history.length > 1 ? growth(history) : "", element("table", {}, ...rows),
    note("Each example is tagged from all the others. Suggested texts are the hard ones, so most text scores higher."));
}

// `isExample` tells the texts that are no longer other texts.
export function showChanges({ changes, watched, compared }, isExample, openText) {
  const others = changes.filter(change => !isExample(change.text));
  const rows = others.slice(0, SHOWN_CHANGES).map(({ text, before, after }) => {
    const gained = after.filter(a => !before.some(b => sameMark(a, b)));
    const lost = before.filter(b => !after.some(a => sameMark(a, b))).map(mark => markOf(mark.label, mark.text));
    lost.forEach(mark => mark.classList.add("gone"));
    return row(() => openText(text), marked(text, gained),
               lost.length > 0 && element("span.note", {}, "No longer ", ...lost.flatMap(mark => [mark, " "])));
  });
  $("changes").replaceChildren(
    note(watched === 0 ? "This needs --text, with texts of a page or less."
         : !compared ? "Nothing has changed yet."
         : `${others.length || "None"} of a sample of ${counted(watched, "text")} changed.`),
    element("ul.rows", {}, ...rows));
}

export function showSuspects({ audit }, openExample) {
  const named = mark => markOf(mark.label, mark.text);
  const rows = (audit?.suspects ?? []).map(suspect => row(
    () => openExample(suspect.id, suspect.suggested ?? suspect.marked), marked(suspect.text, [suspect.marked]),
    element("span.note", {}, "The others suggest ", suspect.suggested ? named(suspect.suggested) : "no entity there")));
  $("suspects").replaceChildren(
    note(rows.length > 0 ? "Examples that the others disagree with. Many will be right, and only unusual."
                         : "No example looks mislabelled."),
    element("ul.rows", {}, ...rows));
}

export function showReasons(entities, message, openByText) {
  const reasons = entities.map(({ text, label, score, examples = [], name_share, rule }) => {
    const share = weight => element("span.note", {}, `${Math.round(100 * weight)}%`);
    const credits = examples.map(example => element("li", {}, share(example.weight), element(
      "button.row", { onclick: () => openByText(example.text) }, marked(example.text, [{ ...example, label }]))));
    return element("div.reason", {},
      element("p", {}, markOf(label, text), element("span.note", {}, ` score ${score.toFixed(2)}`)),
      element("ul", {}, ...credits,
              name_share > 0.005 && element("li", {}, share(name_share), element("span.row", {}, "The type's name")),
              rule && element("li", {}, share(1), element("span.row", {}, `The rule ${rule.pattern}`))));
  });
  $("reasons").replaceChildren(...reasons, reasons.length > 0 ? "" : note(message));
}

// The newest first.
export function showExamples(examples, most, openExample) {
  const wanted = $("search").value.toLowerCase();
  const found = examples.filter(({ text, entities }) =>
    [text, ...entities.map(entity => entity.label)].some(part => part.toLowerCase().includes(wanted))).reverse();
  $("examples").replaceChildren(
    ...found.slice(0, most).map(({ id, text, entities }) => row(() => openExample(id), marked(text, entities))),
    found.length > 0 ? "" : element("li", {}, note(wanted ? "None has that." : "None yet.")));
  $("more").hidden = found.length <= most;
}
