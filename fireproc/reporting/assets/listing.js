// A table that sorts, filters and pages. Only one page is in the document, so its length costs little.
"use strict";

const PAGE_ROWS = 12;

function cellText({ values, numeric, decimals, name }, row) {
  const value = values[row];
  if (value === null) return "";
  if (!numeric || name.endsWith("_id")) return String(value);
  return decimals ? value.toFixed(decimals) : value.toLocaleString("en");
}

function drawListing(host, { columns, picks }, section) {
  const order = columns[0].values.map((_, row) => row);
  let shown = order;
  let first = 0;
  let picked = null;

  const filter = element("input", { type: "search", placeholder: "Filter", "aria-label": "Filter rows" });
  const [count, body] = [element("span", {}), element("tbody", {})];
  const [back, on] = ["Previous", "Next"].map((label) => element("button", { type: "button" }, label));
  const headings = columns.map((column) =>
    element("th", { class: column.numeric ? "numeric" : "" }, element("button", { type: "button" }, column.heading)),
  );
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  host.append(
    order.length > PAGE_ROWS ? element("div", { class: "tools" }, filter, count, back, on) : "",
    order.length ? element("div", { class: "scroll" }, table) : "None.",
  );

  function cell(column, row) {
    const text = cellText(column, row);
    const colour = ["kind", "label"].includes(column.name) && section.colours[text];
    const style = column.numeric ? "numeric" : text.length > 30 ? "long" : "";
    return element("td", { class: style }, colour ? swatch(text, colour) : text);
  }

  function line(row) {
    const made = element("tr", {}, ...columns.map((column) => cell(column, row)));
    if (picks) {
      made.tabIndex = 0;
      made.setAttribute("aria-selected", row === picked);
      made.onclick = () => section.pick(row, true);
      made.onkeydown = ({ key }) => key === "Enter" && section.pick(row, true);
    }
    return made;
  }

  function showFrom(start) {
    first = start;
    const rows = shown.slice(first, first + PAGE_ROWS);
    const [from, to, total] = [first + 1, first + rows.length, shown.length].map((n) => n.toLocaleString("en"));
    body.replaceChildren(...rows.map(line));
    count.textContent = rows.length ? `${from}–${to} of ${total}` : "None";
    back.disabled = first === 0;
    on.disabled = first + PAGE_ROWS >= shown.length;
  }

  function refilter() {
    const wanted = filter.value.trim().toLowerCase();
    const holds = (row) =>
      columns.some(({ values }) =>
        String(values[row] ?? "")
          .toLowerCase()
          .includes(wanted),
      );
    shown = wanted ? order.filter(holds) : order;
    showFrom(0);
  }

  function sortBy(place) {
    const { values, numeric } = columns[place];
    const before = headings[place].getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : numeric) ? -1 : 1;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[place].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (one, other) => (one === null) - (other === null) || sign * ((one > other) - (one < other));
    order.sort((one, other) => compare(values[one], values[other]));
    refilter();
  }

  headings.forEach((heading, place) => (heading.onclick = () => sortBy(place)));
  filter.oninput = refilter;
  back.onclick = () => showFrom(first - PAGE_ROWS);
  on.onclick = () => showFrom(first + PAGE_ROWS);
  showFrom(0);
  if (!picks) return;
  section.cell = (name, row) =>
    cellText(
      columns.find((column) => column.name === name),
      row,
    );
  section.onPick((row) => {
    picked = row;
    const place = shown.indexOf(row);
    showFrom(place < 0 ? first : place - (place % PAGE_ROWS));
  });
}
