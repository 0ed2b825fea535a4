"use strict";

// Children are appended as nodes or as text, never parsed as markup.
function make(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

const el = (tag, attributes = {}, ...children) =>
  make(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  make(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const stored = (id) => JSON.parse(document.getElementById(id).textContent);

function show(value, decimals = false) {
  if (value == null) return "–";
  if (Array.isArray(value)) return value.map((each) => show(each)).join(", ");
  if (typeof value === "object") return JSON.stringify(value);
  if (typeof value !== "number" || (Number.isInteger(value) && !decimals)) return String(value);
  return value === 0 || Math.abs(value) >= 0.001 ? value.toFixed(3) : value.toExponential(1);
}

function table({ header, rows }, rowAttributes = () => ({})) {
  const any = (test) => header.map((_, column) => rows.some((row) => test(row[column])));
  const numeric = any((cell) => typeof cell === "number");
  const decimals = any((cell) => typeof cell === "number" && !Number.isInteger(cell));
  const cell = (tag) => (value, column) =>
    el(
      tag,
      { class: numeric[column] ? "number" : null },
      value instanceof Node ? value : show(value, decimals[column]),
    );
  const head = el("tr", {}, header.map((name) => String(name).replaceAll("_", " ")).map(cell("th")));
  const body = rows.map((row, number) => el("tr", rowAttributes(number), row.map(cell("td"))));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}
