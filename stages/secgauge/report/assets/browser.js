const PAGE = 25;
const OUTCOMES = {
  wrong: (row) => row.right === false,
  right: (row) => row.right === true,
  "without a grade": (row) => row.right == null,
  "any outcome": () => true,
};

async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  return new Response(stream).text();
}

function field([name, value]) {
  const nested = typeof value === "object" && [value].flat().some((each) => typeof each === "object");
  const text = nested ? JSON.stringify(value, (_, each) => each ?? undefined, 2) : show(value);
  const long = text.length > 90 || text.includes("\n");
  return [el("dt", {}, name.replaceAll("_", " ")), el("dd", {}, long ? el("pre", {}, text) : text)];
}

function openCase(sections, system) {
  const filled = ([, value]) => value != null && value.length !== 0;
  const parts = sections.map(([title, record]) =>
    el(
      "details",
      { open: title === "case" || title.startsWith(`${system}: `) ? "" : null },
      el("summary", {}, title),
      el("dl", {}, Object.entries(record).filter(filled).flatMap(field)),
    ),
  );
  const dialog = el("dialog", { onclose: () => dialog.remove() });
  const close = el("button", { onclick: () => dialog.close() }, "Close");
  const [, first] = sections[0];
  dialog.append(el("header", {}, el("h3", {}, first.case_id ?? first.cluster), close), ...parts);
  document.body.append(dialog);
  dialog.showModal();
}

// A record's values without the names of its fields, in lower case.
const valuesOf = (value) =>
  typeof value === "object" ? Object.values(value ?? {}).map(valuesOf).join("\n") : String(value).toLowerCase();

// Whether each word is in the case, or in what this system made of it.
function mentions(sections, system, words) {
  const own = sections.filter(([title]) => title === "case" || title.startsWith(`${system}: `));
  const text = valuesOf(own.map(([, record]) => record));
  return words.every((word) => text.includes(word));
}

async function caseBrowser(data) {
  const rows = JSON.parse(await unpack(data.rows)).sort((a, b) => (b.loss ?? -1) - (a.loss ?? -1));
  const chunks = [];
  const chunk = (n) => (chunks[n] ??= unpack(data.chunks[n]).then((text) => text.split("\n")));
  const choice = (name, options) =>
    el("select", { "aria-label": name, onchange: filter }, options.map((it) => el("option", {}, it)));
  const systems = choice("System", ["all systems", ...new Set(rows.map((row) => row.system).sort())]);
  const outcome = choice("Outcome", Object.keys(OUTCOMES));
  const search = el("input", {
    type: "search",
    placeholder: "Search ids, cases, prompts and answers",
    "aria-label": "Search",
    oninput: filter,
  });
  const [list, pager] = [el("div"), el("p", { class: "pager", role: "status" })];
  let turn = 0;

  // The cases that have all the words somewhere, by place.
  // The page gets a turn between chunks, and a newer search ends this one.
  async function candidates(words, own) {
    const escaped = words.map((word) => JSON.stringify(word).slice(1, -1).replace(/[^\w\s]/g, "\\$&"));
    const [patterns, places] = [escaped.map((word) => new RegExp(word, "i")), new Map()];
    for (let n = 0; n < data.chunks.length && own === turn; n++) {
      (await chunk(n)).forEach((text, at) => {
        if (patterns.every((pattern) => pattern.test(text))) places.set(n * data.per_chunk + at, JSON.parse(text));
      });
      if (n % 8 === 7) await new Promise((resume) => setTimeout(resume));
    }
    return places;
  }

  async function filter() {
    const [own, words] = [++turn, search.value.toLowerCase().match(/\S+/g)];
    if (words) pager.replaceChildren("Searching…");
    const found = words && (await candidates(words, own));
    const wanted = (row) =>
      OUTCOMES[outcome.value](row) &&
      (!systems.selectedIndex || row.system === systems.value) &&
      (!found || (found.has(row.place) && mentions(found.get(row.place), row.system, words)));
    if (own === turn) draw(rows.filter(wanted), 0);
  }

  function draw(found, start) {
    const page = found.slice(start, start + PAGE);
    const open = async ({ place, system }) =>
      openCase(JSON.parse((await chunk(Math.floor(place / data.per_chunk)))[place % data.per_chunk]), system);
    const cells = page.map((row) => [row.system, ...data.columns.map((name) => row.cells[name])]);
    const opening = (n) => ({
      tabindex: 0,
      onclick: () => open(page[n]),
      onkeydown: (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        // The same stroke would go on to press the dialog's Close.
        event.preventDefault();
        open(page[n]);
      },
    });
    list.replaceChildren(table({ header: ["system", ...data.columns], rows: cells }, opening));
    const turner = (text, to) =>
      el("button", { disabled: to < 0 || to >= found.length ? "" : null, onclick: () => draw(found, to) }, text);
    const span = found.length ? `${start + 1} to ${start + page.length} of ${found.length}` : "None";
    pager.replaceChildren(turner("Previous", start - PAGE), span, turner("Next", start + PAGE));
  }

  if (!rows.some(OUTCOMES.wrong)) outcome.value = "any outcome";
  await filter();
  const notes = [
    "Worst first. Choose a row to see the whole case.",
    data.withheld.length ? "Texts and answers may hold secrets, so only the command secgauge show has them." : "",
    data.left_out ? `The ${data.left_out} cases with the least loss are left out.` : "",
  ];
  const controls = el("div", { class: "controls" }, search, systems, outcome);
  return el("div", { class: "cases" }, el("p", { class: "quiet" }, notes.join(" ")), controls, list, pager);
}
