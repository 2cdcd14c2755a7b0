// One text with its marks and a selection, by mouse or keyboard. Offsets are code points.
import { element, markOf } from "./common.js";

const LONG_TEXT = 400;
const overlap = (a, b) => a.start < b.end && b.start < a.end;

// The ranges of a text's words or letters, without the spaces.
function segments(text, granularity) {
  const found = [];
  let at = 0;
  for (const { segment } of new Intl.Segmenter(undefined, { granularity }).segment(text)) {
    const start = at;
    at += Array.from(segment).length;
    if (segment.trim())
      found.push({ start, end: at });
  }
  return found;
}

export class Editor {
  constructor(box, onSelect) {
    Object.assign(this, { box, onSelect, text: "", letters: [], words: [], marks: [], selection: null });
    box.addEventListener("mousedown", () => { this.isDragging = true; });
    document.addEventListener("mouseup", event => {
      if (this.isDragging)
        this.selectByMouse(event);
      this.isDragging = false;
    });
  }

  open(text, marks) {
    Object.assign(this, { text, letters: Array.from(text), words: segments(text, "word"), marks });
    this.box.classList.toggle("long", this.letters.length > LONG_TEXT);
    this.select(null);
    this.box.scrollTop = 0;
  }

  slice(range) {
    return this.letters.slice(range.start, range.end).join("");
  }

  // Shift moves the end that is away from the anchor.
  select(range, anchor = range) {
    this.selection = range && { start: range.start, end: range.end };
    this.anchor = anchor;
    this.draw();
    this.onSelect();
  }

  selectedMarks() {
    return this.selection ? this.marks.filter(mark => overlap(mark, this.selection)) : [];
  }

  draw() {
    const { selection, marks } = this;
    const pieces = (start, end) => {
      const inner = selection ? [selection.start, selection.end].filter(at => start < at && at < end) : [];
      return [start, ...inner].map((from, i) => {
        const range = { start: from, end: inner[i] ?? end };
        const piece = element(selection && overlap(range, selection) ? "span.selected" : "span", {}, this.slice(range));
        piece.dataset.start = from;
        return piece;
      });
    };
    const nodes = [];
    let done = 0;
    for (const mark of marks) {
      const node = markOf(mark.label, ...pieces(mark.start, mark.end));
      node.classList.toggle("guess", "score" in mark);
      node.title = "score" in mark ? `A guess, with a score of ${mark.score.toFixed(2)}` : "";
      nodes.push(...pieces(done, mark.start), node);
      done = mark.end;
    }
    this.box.replaceChildren(...nodes, ...pieces(done, this.letters.length));
    this.box.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  offsetAt(node, offset) {
    const before = document.createRange();
    before.setStart(this.box, 0);
    before.setEnd(node, offset);
    return Math.min(Array.from(before.toString()).length, this.letters.length);
  }

  // A click takes a word or a mark, and a drag the words that it touches, or with Alt the letters.
  selectByMouse(event) {
    const native = getSelection(), clicked = event.target.closest?.("#text mark");
    if (native.rangeCount === 0)
      return;
    const range = native.getRangeAt(0), isClick = range.collapsed;
    const start = this.offsetAt(range.startContainer, range.startOffset);
    const end = this.offsetAt(range.endContainer, range.endOffset);
    const units = event.altKey ? segments(this.text, "grapheme") : this.words;
    const touched = units.filter(unit => overlap(unit, { start, end }));
    const atPointer = unit => start <= unit.end && unit.start <= start && this.isUnder(unit, event);
    native.removeAllRanges();
    if (!isClick)
      this.select(touched.length ? { start: touched[0].start, end: touched.at(-1).end } : null);
    else if (clicked)
      this.select(this.marks.find(mark => mark.start === Number(clicked.firstChild.dataset.start)));
    else
      this.select(this.stops().find(atPointer) ?? null);
  }

  // A caret between two words that touch does not say which was clicked.
  isUnder(unit, { clientX, clientY }) {
    const piece = [...this.box.querySelectorAll("[data-start]")].findLast(p => p.firstChild && p.dataset.start <= unit.start);
    const units = at => this.slice({ start: Number(piece.dataset.start), end: at }).length;
    const range = document.createRange();
    range.setStart(piece.firstChild, units(unit.start));
    range.setEnd(piece.firstChild, Math.min(units(unit.end), piece.firstChild.length));
    return [...range.getClientRects()].some(r => r.left <= clientX && clientX <= r.right &&
                                                 Math.abs(clientY - (r.top + r.bottom) / 2) <= r.height);
  }

  // The words, cut again at the marks' edges.
  stops() {
    const edges = this.marks.flatMap(mark => [mark.start, mark.end]);
    return this.words.flatMap(word => {
      const cuts = [...new Set([word.start, ...edges.filter(at => word.start < at && at < word.end)])];
      return cuts.map((start, i) => ({ start, end: cuts[i + 1] ?? word.end }));
    });
  }

  // The first of these ranges that lies past the selection, or the last that lies before it.
  neighbour(ranges, forward) {
    const from = this.selection;
    return forward ? ranges.find(range => !from || range.start >= from.end)
                   : ranges.findLast(range => !from || range.end <= from.start);
  }

  step(forward) {
    const next = this.neighbour(this.stops(), forward);
    if (next)
      this.select(this.marks.find(mark => overlap(mark, next)) ?? next, next);
  }

  stepToMark(forward) {
    const next = this.neighbour(this.marks, forward) ?? this.marks.at(forward ? 0 : -1);
    if (next)
      this.select(next, this.stops().find(stop => overlap(stop, next)));
  }

  // It shrinks towards the anchor, and past that grows on the other side.
  stretch(forward) {
    const { selection, anchor } = this, stops = this.stops();
    if (!selection)
      return this.step(forward);
    const inside = stops.filter(stop => overlap(stop, selection));
    const shrinks = inside.length > 1 && overlap(anchor, inside.at(forward ? -1 : 0)) &&
                    !overlap(anchor, inside.at(forward ? 0 : -1));
    const next = this.neighbour(stops, forward);
    if (shrinks)
      this.select(forward ? { ...selection, start: inside[1].start } : { ...selection, end: inside.at(-2).end }, anchor);
    else if (next)
      this.select(forward ? { ...selection, end: next.end } : { ...selection, start: next.start }, inside.at(forward ? 0 : -1));
  }

  trim(atStart) {
    const { selection } = this;
    const inside = selection ? segments(this.text, "grapheme").filter(letter => overlap(letter, selection)) : [];
    if (inside.length > 1)
      this.select(atStart ? { ...selection, start: inside[1].start } : { ...selection, end: inside.at(-2).end });
  }

  // Replaces the marks under the selection: by one of that type, or with null by none.
  relabel(label) {
    const kept = this.marks.filter(mark => !overlap(mark, this.selection));
    this.marks = (label === null ? kept : [...kept, { ...this.selection, label }]).sort((a, b) => a.start - b.start);
    this.select(this.selection, this.anchor);
  }

  isRightToLeft() {
    return getComputedStyle(this.box).direction === "rtl";
  }
}
