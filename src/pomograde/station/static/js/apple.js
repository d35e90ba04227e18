// The sheet that shows one apple, and takes the inspector's corrections.
import { get, photoUrl, url } from "./api.js";
import { fill, h, icon, iconButton, s, showModal } from "./dom.js";
import { logLine } from "./summary.js";
import { area, badge, between, cutOut, dotted, gradeOf, isOpen, percent, plural, provisional, tone, unprefixed } from "./words.js";

const DEFECTS = ["rot", "scab", "bruise", "russet", "broken skin", "other blemish"];
const HARMLESS = { sound: "sound skin", cavity: "stem or calyx", covered: "sticker or glare" };

/** Show `names[index]`. Without an index they are the apples to settle, from the first. */
export async function openApple(view, names, index) {
  const isQueue = index === undefined;
  const { drafts } = view;
  // The note is never drawn anew, since a phone would close its keyboard.
  const note = h("input", {
    id: "note",
    placeholder: "Note on this apple",
    "aria-label": "Note",
    maxlength: 200,
    oninput: () => drafts.set(names[index], note.value),
    onchange: () => inTurn(saveNotes),
  });
  const [header, body, grades, steps] = ["header", "div.body", "div", "nav"].map((selector) => h(selector));
  const sheet = h("dialog.sheet", { "aria-labelledby": "apple-name" }, header, body, h("footer", null, note, grades, steps));
  let revision;
  let last = Promise.resolve();

  /** Taps take effect in their order, however slow the answers are. */
  function inTurn(action) {
    const result = last.then(action);
    last = result.catch(() => {});
    return result.then(() => {});
  }

  async function show(place) {
    revision = view.lot.revision;
    const state = await get(`${view.path}/apple`, { fruit: names[place] });
    const scrolled = place === index ? body.scrollTop : 0;
    const isLast = place + 1 === names.length;
    // A tap counts for the apple that was on the screen.
    const correct = (path, values) => inTurn(() => change(path, { fruit: state.fruit, ...values }));
    const step = (by) => () => inTurn(() => saveNotes().then(() => show(place + by)));
    index = place;
    const text = drafts.get(state.fruit) ?? state.note;
    if (note.value !== text) note.value = text;
    note.hidden = !isOpen(view.lot);
    fill(header,
      h("div.titles", null,
        h("h2", { id: "apple-name" }, state.tray ? state.fruit.replace(/^t(.*)#/, "T$1, apple ") : state.fruit),
        h("small", null, `${index + 1} of ${names.length}${isQueue ? " to settle" : ""}`)),
      iconButton("close", "Close", () => sheet.close(), { id: "close" }));
    fill(body, pictures(view, state), h("div.findings", null, findings(view.lot, state, correct)));
    fill(grades, isOpen(view.lot) && classButtons(view.lot, state, correct));
    const onward = isQueue && gradeOf(state) !== "review" ? "button.primary" : "button.plain";
    fill(steps,
      iconButton("back", "Previous apple", step(-1), { id: "previous", disabled: !index }),
      h(isLast ? onward : "button.plain", { id: "done", onclick: () => sheet.close() }, "Done"),
      h(isLast ? "button.plain" : onward, { id: "next", "aria-label": "Next apple", disabled: isLast, onclick: step(1) }, icon("next")));
    body.scrollTop = scrolled;
  }

  async function change(path, values) {
    sheet.ariaBusy = true;
    try {
      await view.change("PUT", path, values);
      await show(index);
    } finally {
      sheet.ariaBusy = false;
    }
  }

  /** A note that cannot be sent stays a draft, and is tried again with the next tap. */
  async function saveNotes() {
    for (const [fruit, text] of [...drafts].filter(([fruit]) => names.includes(fruit))) {
      await view.change("PUT", "/note", { fruit, note: text });
      if (drafts.get(fruit) === text) drafts.delete(fruit);
    }
  }

  /** Follow the lot. If the apple has gone with its photo, the sheet closes. */
  const follow = () =>
    inTurn(() => sheet.open && view.lot.revision !== revision && show(index)).catch((error) => {
      if (error.status === 404) sheet.close();
      throw error;
    });

  await show(index ?? 0);
  if (view.signal.aborted || document.querySelector("dialog")) return;
  view.addEventListener("draw", follow);
  await showModal(sheet, view.signal);
  view.removeEventListener("draw", follow);
  await inTurn(saveNotes);
}

const marksOf = (state) => state.views.flatMap((view) => view.marks);
/** One mark for each defect: the clearest. */
const defectsOf = (state) => marksOf(state).filter((mark) => mark.id === mark.defect);
const letter = (state, mark) => (defectsOf(state).findIndex((one) => one.id === mark.defect) + 10).toString(36).toUpperCase();
const isStruck = (mark) => mark.corrected_to in HARMLESS;

function figure(...children) {
  const onclick = ({ currentTarget }) => {
    currentTarget.classList.toggle("large");
    currentTarget.scrollIntoView({ block: "nearest", inline: "center" });
  };
  return h("figure", { onclick }, children);
}

function pictures(view, state) {
  const ringed = ({ photo, place, marks }) => {
    const [left, top, side] = place.box;
    const ring = (mark) => s(`polygon.ring${isStruck(mark) ? ".off" : ""}`, { points: mark.ring.join(" ") });
    const label = (mark) => {
      const [x, y] = mark.ring.reduce((highest, point) => (point[1] < highest[1] ? point : highest));
      const style = { left: percent((x - left) / side, 1), top: `max(26px, ${percent((y - top) / side, 1)})` };
      return h(`span.letter${isStruck(mark) ? ".off" : ""}`, { style }, letter(state, mark));
    };
    return figure(cutOut(photoUrl(view.lot, photo), photo, place, marks.map(ring)), marks.map(label));
  };
  const stored = (image, index) =>
    figure(h("img.cut", { src: url(`${view.path}/picture`, { fruit: state.fruit, view: index }), alt: image }));
  const markedFirst = [...state.views].sort((a, b) => !a.marks.length - !b.marks.length);
  const figures = state.views.length ? markedFirst.map(ringed) : state.pictures.map(stored);
  return figures.length > 0 && h("div.pictures", null, figures);
}

function findings(lot, state, correct) {
  const { verdict, apple, defects } = state;
  const marks = defectsOf(state);
  const size = (defect) =>
    defect.area_mm2 === null ? `${percent(defect.surface_fraction, 2)} of the whole surface` : area(defect.area_mm2);
  const fact = (name, value) => value && h("div", null, h("dt", null, name), h("dd", null, value));
  return [
    h("p.class", null,
      badge(lot, gradeOf(state)),
      between(lot, state),
      provisional(state),
      state.set_to && isOpen(lot) &&
        h("button.link", { onclick: () => correct("/class", { grade: null }) }, "Undo this class")),
    h("ul.reasons", null, verdict?.reasons.map((reason) => h("li.reason", null, unprefixed(lot, verdict, reason)))),
    marks.length > 0 && h("ul.marks", null, marks.map((mark) => markRow(lot, state, mark, correct))),
    apple && [
      h("dl.facts", null,
        fact("Diameter", diameter(lot, state, correct)),
        fact("Red", apple.red_fraction !== null && percent(apple.red_fraction)),
        fact("Shape", apple.shape_class),
        fact(`Seen in ${plural(apple.views.length, "photo")}`, percent(apple.surface_seen))),
      defects.length > 0 && h("p.soft", null, `Defects counted: ${defects.map((one) => `${one.kind} ${size(one)}`).join(", ")}.`),
      verdict.not_assessed.length > 0 && h("p.soft", null, `Not assessed: ${verdict.not_assessed.join(", ")}.`),
    ],
    state.log.length > 0 && h("ul.log", null, state.log.map((entry) => logLine(lot, entry))),
  ];
}

function diameter(lot, { apple: { diameter_mm }, diameter_set }, correct) {
  const text = diameter_mm && `${diameter_mm.toFixed(1)} mm`;
  if (!isOpen(lot)) return text;
  function ask() {
    const typed = prompt(`Its diameter in mm, from your gauge.${diameter_set ? " Leave it empty to go back to the photos'." : ""}`);
    if (typed === null) return;
    const value = typed.trim() ? Number(typed.replace(",", ".").replace("mm", "")) : null;
    if (Number.isNaN(value)) throw new Error("a diameter is a number, such as 64.5");
    return correct("/diameter", { diameter_mm: value });
  }
  return h("button.link", { id: "diameter", "aria-label": `Correct the diameter: ${text || "unknown"}`, onclick: ask }, text || "Unknown", icon("pen"));
}

function markRow(lot, state, mark, correct) {
  const name = letter(state, mark);
  const set = (kind) => correct("/mark", { mark: mark.id, kind });
  const option = ([value, text]) => h("option", { value }, text);
  const photos = state.views.filter((view) => view.marks.some((one) => one.defect === mark.id)).length;
  const now = mark.corrected_to && (isStruck(mark) ? `struck: ${HARMLESS[mark.corrected_to]}` : `it is ${mark.corrected_to}`);
  return h("li", null,
    h(`span.letter${isStruck(mark) ? ".off" : ""}`, null, name),
    h("span.words", null,
      h(mark.corrected_to && mark.corrected_to !== mark.kind ? "s" : "b", null, mark.kind),
      h("small", null, now || dotted(photos > 1 ? `in ${photos} photos` : mark.area_mm2 && area(mark.area_mm2), `${percent(mark.confidence)} sure`))),
    isOpen(lot) && (mark.corrected_to
      ? h("button", { id: `mark-${name}`, "aria-label": `Undo mark ${name}`, onclick: () => set(null) }, "Undo")
      : [
          h("select", { "aria-label": `What mark ${name} is`, onchange: ({ target }) => set(target.value) },
            h("option", { value: "", hidden: true }, "It is…"),
            h("optgroup", { label: "A defect" }, DEFECTS.map((kind) => option([kind, kind]))),
            h("optgroup", { label: "No defect" }, Object.entries(HARMLESS).map(option))),
          h("button", { id: `mark-${name}`, "aria-label": `Strike mark ${name}`, onclick: () => set("sound") }, "Strike"),
        ]));
}

function classButtons(lot, state, correct) {
  const { set_to } = state;
  // Reject and Rotten stand side by side, so to choose Reject is to say that it is not rot.
  const unsettled = state.verdict?.causes.includes("possible rot");
  const mayBeRot = unsettled || state.measured?.causes.includes("possible rot")
    || defectsOf(state).some((mark) => (mark.corrected_to ?? mark.kind) === "rot");
  const button = (grade, title, decayed = false) => {
    const chosen = !unsettled && set_to?.value === grade && set_to.decayed === decayed;
    return h("button", {
      id: `set-${grade}-${decayed}`,
      "aria-pressed": String(chosen),
      onclick: () => correct("/class", { grade, decayed: decayed || (mayBeRot ? false : null) }),
    }, h(`i.swatch.${tone(lot, lot.titles[grade] && grade)}`), title);
  };
  return h("div.grades", { role: "group", "aria-label": "Set the class" },
    Object.entries(lot.titles).slice(0, -1).map(([grade, title]) => button(grade, grade === "reject" && mayBeRot ? `${title}, not rot` : title)),
    button("reject", "Rotten", true),
    button("not-an-apple", "No apple"));
}
