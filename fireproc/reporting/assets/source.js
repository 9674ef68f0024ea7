// The picked source: why it has its kind, its calendar of sightings, and its power.
"use strict";

const DAY_MS = 86400000;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

function drawSource(host, sources, section) {
  let day = 0;
  const days = sources.day_steps.map((step) => (day += step));
  const [about, calendar, power] = ["about", "calendar", "power"].map((name) => element("div", { class: name }));
  const charts = element(
    "div",
    {},
    element("h4", {}, "Days seen"),
    calendar,
    element("h4", {}, "Power on those days"),
    power,
  );
  host.append(about, charts);
  about.append("No source was found.");
  charts.hidden = true;

  section.onPick((row, byHand) => {
    const [start, end] = sources.bounds.slice(row, row + 2);
    const dates = days.slice(start, end).map((one) => new Date(one * DAY_MS).toISOString().slice(0, 10));
    const megawatts = sources.tenths_of_mw.slice(start, end).map((tenths) => (tenths < 0 ? null : tenths / 10));
    const colour = section.colours[section.cell("kind", row)];
    about.replaceChildren(...describeSource(sources, row, section, colour));
    charts.hidden = !dates.length;
    if (byHand) host.parentElement.scrollIntoView({ block: "nearest", behavior: "smooth" });
    if (!dates.length) return null;
    const [first, last] = [
      Math.min(sources.years[0], parseInt(dates[0])),
      Math.max(sources.years[1], parseInt(dates.at(-1))),
    ];
    return Promise.all([
      drawCalendar(calendar, dates, colour, first, last),
      drawPower(power, dates, megawatts, colour, first, last),
    ]);
  });
}

function describeSource(sources, row, section, colour) {
  const [name, kind, status] = ["source_id", "kind", "status"].map((column) => section.cell(column, row));
  const months = sources.active_months[row] ?? [];
  const mined = status !== "listed";
  const facts = {
    Place: `${section.cell("latitude", row)}°, ${section.cell("longitude", row)}°`,
    Status: status,
    "Seen by": sources.sensors[row]?.join(", "),
    "Months seen": sources.months_seen[row],
    "… in its surroundings": sources.surrounding_months[row],
    Confidence: sources.confidence[row],
    "Screened in": months.length === 12 ? "every month" : months.map((month) => MONTHS[month - 1]).join(", "),
    "Screened until": mined ? sources.active_until[row] : null,
  };
  const known = Object.entries(facts).filter(([, value]) => (value ?? "") !== "");
  return [
    element("h3", {}, name),
    element("p", { class: "why" }, element("b", {}, swatch(kind, colour)), `: ${section.cell("reason", row)}.`),
    element("p", { class: "rule" }, mined ? sources.rules[kind] : ""),
    element("dl", {}, ...known.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)])),
  ];
}

function drawCalendar(host, dates, colour, first, last) {
  const ticks = {
    type: "scatter",
    mode: "markers",
    x: dates.map((date) => `2000${date.slice(4)}`), // a leap year has a place for every day
    y: dates.map((date) => parseInt(date)),
    text: dates,
    hoverinfo: "text",
    marker: { symbol: "line-ns", size: 11, line: { color: colour, width: 2 } },
  };
  return plot(host, [ticks], {
    height: 36 + 22 * (last - first + 1),
    margin: { t: 2 },
    xaxis: {
      range: ["1999-12-31", "2001-01-01"],
      dtick: "M1",
      tickformat: "%b",
      ticklabelmode: "period",
      fixedrange: true,
    },
    yaxis: { range: [last + 0.5, first - 0.5], dtick: 1, tickformat: "d", fixedrange: true },
  });
}

function drawPower(host, dates, megawatts, colour, first, last) {
  const points = {
    type: "scatter",
    mode: "markers",
    x: dates,
    y: megawatts,
    hovertemplate: "%{x|%Y-%m-%d}: %{y} MW<extra></extra>",
    marker: { color: colour, size: 4, opacity: 0.7 },
  };
  return plot(host, [points], {
    height: 160,
    margin: { t: 2 },
    xaxis: { type: "date", range: [`${first}-01-01`, `${last + 1}-01-01`] },
    yaxis: { title: { text: "MW" }, rangemode: "tozero" },
  });
}
