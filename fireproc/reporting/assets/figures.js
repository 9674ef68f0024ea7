// Panels that show one thing: a Plotly figure, a picture or a gallery.
"use strict";

// Strings among the children become text nodes, so users' text is never read as HTML.
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function swatch(name, colour) {
  return element("span", { class: "swatch", style: `--accent: ${colour}` }, name);
}

function plot(host, data, layout) {
  const axis = {
    gridcolor: "#edf0f4",
    linecolor: "#c9d1db",
    tickcolor: "#c9d1db",
    zeroline: false,
    ticklabelstandoff: 3,
  };
  const template = {
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3c4856" },
      // Fixed, as fitting the margins would draw each figure two or three times.
      margin: { l: 56, r: 8, t: 30, b: 26, autoexpand: false },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "constant", traceorder: "normal" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  const isMap = layout.meta === "map";
  // Naming the buttons leaves out the one that would upload the figure.
  const modeBarButtons = [
    isMap ? ["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"] : ["toImage"],
  ];
  return Plotly.react(host, data, { template, ...layout }, { responsive: true, displaylogo: false, modeBarButtons });
}

async function drawFigure(host, { data, layout }, section) {
  await plot(host, data, layout);
  // A marker's customdata is its row in the section's listing.
  const places = new Map(data.flatMap((one) => (one.customdata ?? []).map((row, at) => [row, [one.x[at], one.y[at]]])));
  if (!places.size) return;
  host.on(
    "plotly_click",
    ({ points }) => points[0].customdata !== undefined && section.pick(points[0].customdata, true),
  );
  section.onPick((row) => {
    if (!places.has(row)) return Plotly.relayout(host, { shapes: [] });
    const [xanchor, yanchor] = places.get(row);
    const ring = { type: "circle", xsizemode: "pixel", ysizemode: "pixel", x0: -14, x1: 14, y0: -14, y1: 14 };
    return Plotly.relayout(host, { shapes: [{ ...ring, xanchor, yanchor, line: { color: "#1d2733", width: 2 } }] });
  });
}

function drawKey(host, key) {
  host.append(element("div", { class: "key" }, ...key.map(([name, colour]) => swatch(name, colour))));
}

function drawPicture(host, { key, image, description }) {
  drawKey(host, key);
  host.append(element("img", { src: image, alt: description }));
}

function drawGallery(host, { key, photos }) {
  drawKey(host, key);
  const cards = photos.map(({ image, name, caption }) =>
    element(
      "figure",
      {},
      image ? element("img", { src: image, alt: name }) : "",
      element("figcaption", {}, element("b", {}, name), caption),
    ),
  );
  host.append(element("div", { class: "photos" }, ...cards));
}
