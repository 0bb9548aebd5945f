const tally = document.getElementById("tally");
let current = -1, isSaved = true, redraw;

function showMark(card) {
  if (marks.has(card.dataset.scan)) card.dataset.mark = marks.get(card.dataset.scan);
  else delete card.dataset.mark;
}

function move(step) {
  current = Math.max(0, Math.min(current + step, cards.length - 1));
  cards[current]?.focus();
}

function mark(word) {
  const card = cards[current];
  if (!card) return move(1);
  word ? marks.set(card.dataset.scan, word) : marks.delete(card.dataset.scan);
  showMark(card);
  isSaved = false;
  tally.textContent = `${marks.size} marked, not saved`;
  clearTimeout(redraw);  // a large plot would slow each key
  redraw = setTimeout(drawPlot, 400);
  if (word) move(1);
}

function save() {
  const quoted = cell => /["\t\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const rows = [...marks].sort().map(([scan, word]) => [scan, word, data.checksums[scan] || "n/a"]);
  const lines = [["scan", "mark", "checksum"], ...rows].map(row => row.map(quoted).join("\t") + "\n");
  const href = URL.createObjectURL(new Blob(lines, {type: "text/tab-separated-values"}));
  Object.assign(document.createElement("a"), {href, download: "group_marks.tsv"}).click();
  isSaved = true;
  tally.textContent = "Put group_marks.tsv beside this page, and run the group level again.";
}

const KEYS = {j: () => move(1), k: () => move(-1), g: () => mark("good"), b: () => mark("bad"), u: () => mark(""), s: save};
addEventListener("keydown", event => {
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT")) KEYS[event.key.toLowerCase()]?.();
});
addEventListener("focusin", event => { if (event.target.matches(".card")) current = cards.indexOf(event.target); });
addEventListener("beforeunload", event => { if (!isSaved) event.preventDefault(); });
document.getElementById("save").addEventListener("click", save);
cards.forEach(showMark);
