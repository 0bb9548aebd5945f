// Going through the cards, with the keys or the mouse.
const [said, tally, files] = ["current", "tally", "files"].map(id => document.getElementById(id));
let current, redraw;

function choose(card) {
  current?.removeAttribute("aria-current");
  current = card;
  card.setAttribute("aria-current", "true");
  said.replaceChildren("Current: ", Object.assign(document.createElement("b"), {textContent: card.querySelector("a").textContent}));
  if (markOf(card)) said.append(`, marked ${markOf(card)}`);
}

function goTo(card) {
  card?.focus({preventScroll: true});
  card?.scrollIntoView({block: "nearest"});
}

// A review goes on from the first scan with no mark.
function move(step) {
  goTo(current ? cards[cards.indexOf(current) + step] ?? current : cards.find(card => !markOf(card)) ?? cards[0]);
}

function show(changed, news = "") {
  for (const card of changed) {
    const word = markOf(card);
    if (word) card.dataset.mark = word;
    else delete card.dataset.mark;
    for (const button of card.querySelectorAll("button:not([value=''])")) button.ariaPressed = button.value === word;
  }
  if (current) choose(current);
  const words = cards.map(markOf), count = word => words.filter(each => each === word).length;
  const unread = [...marks].filter(([scan, [word]]) => word !== (read.get(scan)?.[0] ?? "")).length;
  document.getElementById("uncounted")?.toggleAttribute("hidden", !unread);
  const advice = isAtRisk ? "This browser cannot keep them: save before you leave." : unread ? `Not in the tables yet: ${unread}.` : "";
  tally.textContent = news || `${count("good")} good, ${count("bad")} bad, ${count("")} unmarked. ${advice}`;
}

function update(changed, news) {
  show(changed, news);
  clearTimeout(redraw);  // a large plot would slow each key
  redraw = setTimeout(drawPlot, 400);
}

function mark(word) {
  if (word === markOf(current)) return;
  setMark(current.dataset.scan, word);
  update([current]);
}

function markByKey(word) {
  if (current) mark(word);
  move(word ? 1 : 0);
}

function save() {
  const href = URL.createObjectURL(new Blob([marksTable()], {type: "text/tab-separated-values"}));
  Object.assign(document.createElement("a"), {href, download: "group_marks.tsv"}).click();
  isAtRisk = false;
  show([], "Put the saved file beside this page, and run the group level again.");
}

async function load() {
  const news = [];
  for (const file of files.files) {
    const fate = await file.text().then(loadMarks).catch(error => `not loaded: ${error.message}`);
    news.push(`${file.name}: ${fate}.`);
  }
  files.value = "";
  update(cards, news.join(" "));
}

const KEYS = {j: () => move(1), k: () => move(-1), g: () => markByKey("good"), b: () => markByKey("bad"), u: () => markByKey(""), s: save};
addEventListener("keydown", event => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "enter" && !event.target.matches("a, button, input, select, summary")) current?.querySelector("a").click();
  if (!(key in KEYS)) return;
  event.preventDefault();  // or a list that has the focus would take the letter
  if (!event.repeat || "jk".includes(key)) KEYS[key]();
});
addEventListener("focusin", ({target}) => target.closest?.(".card") && choose(target.closest(".card")));
addEventListener("click", ({target}) => {
  if (!target.matches(".card button")) return;
  choose(target.closest(".card"));
  mark(target.value);
  current.focus({preventScroll: true});  // since Undo is gone, and Enter should open the report
});
addEventListener("storage", ({key}) => {  // from this page in another tab
  if (key?.startsWith(PREFIX) && storing(storage => recall(key, storage))) update(cards.filter(card => key.includes(`\n${card.dataset.scan}\n`)));
});
addEventListener("beforeunload", event => isAtRisk && event.preventDefault());
document.getElementById("save").addEventListener("click", save);
document.getElementById("load").addEventListener("click", () => files.click());
files.addEventListener("change", load);
show(cards.filter(markOf));
drawPlot();
