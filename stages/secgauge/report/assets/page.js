const boards = stored("boards");
const main = el("main");
const links = ["Overview", ...boards.map((board) => board.title)].map((title, number) =>
  el("a", { href: `#${number}` }, title),
);

function overview() {
  const cards = boards.map((board, number) =>
    el(
      "section",
      { class: "card" },
      el("h3", {}, el("a", { href: `#${number + 1}` }, board.title)),
      el("p", { class: "quiet" }, `${board.facts.split(";")[0].split(". ")[0]}. ${board.facts.split(". ").at(-1)}`),
      ranges(board.scores, board.controls),
    ),
  );
  const key = "Each dataset's primary metric, with its 95% interval. Controls are grey.";
  return [el("h2", {}, "Overview"), el("p", { class: "quiet" }, key), el("div", { class: "charts" }, cards)];
}

const withChips = (row) => [
  ...row.slice(0, -1),
  el("div", { class: "chips" }, (row.at(-1)?.split(",") ?? []).map((mark) => el("span", {}, mark))),
];

function details(board, number) {
  const firstControl = board.table.rows.length - board.controls;
  const cases = el("section", {}, el("h3", {}, "Cases"));
  const data = stored(`cases-${number}`);
  if (data) caseBrowser(data).then((browser) => cases.append(browser));
  else cases.append(el("p", { class: "quiet" }, "This dataset is private, so its cases are left out."));
  return [
    el("h2", {}, board.title),
    el("p", { class: "quiet" }, board.facts),
    table({ ...board.table, rows: board.table.rows.map(withChips) }, (row) => ({ class: row < firstControl ? "system" : "muted" })),
    el("ul", { class: "notes" }, board.notes.map((note) => el("li", {}, note))),
    el("div", { class: "charts" }, figure(board.scores, board.controls), board.charts.map((it) => figure(it))),
    ...board.sections.map(([title, grids]) =>
      el("details", {}, el("summary", {}, title), grids.map((grid) => table(grid))),
    ),
    cases,
  ];
}

function route() {
  const asked = Number(location.hash.slice(1) || (boards.length === 1 ? 1 : 0));
  const number = boards[asked - 1] ? asked : 0;
  links.forEach((link, at) => link.setAttribute("aria-current", at === number));
  main.replaceChildren(...(number ? details(boards[number - 1], number - 1) : overview()));
  scrollTo(0, 0);
}

document.body.append(el("nav", {}, el("h1", {}, "secgauge"), links), main);
addEventListener("hashchange", route);
route();
