// Unpacks the data, and draws each section when its tab is first opened.
"use strict";

const DRAW = {
  figure: drawFigure,
  listing: drawListing,
  source: drawSource,
  picture: drawPicture,
  gallery: drawGallery,
};

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function drawSection(host, panels, colours) {
  // The panels of a section share one picked row.
  const listeners = [];
  const section = {
    colours,
    onPick: (listener) => listeners.push(listener),
    pick: (row, byHand) => Promise.all(listeners.map((listener) => listener(row, byHand))),
  };
  const hosts = host.querySelectorAll("article > div");
  await Promise.all(panels.map(({ kind, content }, place) => DRAW[kind](hosts[place], content, section)));
  if (panels.some(({ content }) => content.picks && content.columns[0].values.length)) await section.pick(0, false);
  host.dataset.drawn = "";
}

unpack(document.getElementById("data").textContent).then(({ colours, sections }) => {
  const [tabs, hosts] = ["nav button", "section"].map((selector) => [...document.querySelectorAll(selector)]);
  const drawn = [];
  function open(wanted) {
    hosts.forEach((host, place) => {
      host.hidden = place !== wanted;
      tabs[place].setAttribute("aria-current", place === wanted);
    });
    drawn[wanted] ??= drawSection(hosts[wanted], sections[wanted], colours);
  }
  tabs.forEach((tab, place) => (tab.onclick = () => open(place)));
  open(0);
});
