// The marks: those that `group` read, and over them the later ones that this browser keeps.
// Each is [word, checksum, time]. One that was taken back stays, with no word, so that no older file revives it.
const read = new Map(Object.entries(data.marks)), marks = new Map(read);
const checksums = new Map(cards.map((card, i) => [card.dataset.scan, data.checksums[i]]));
const markOf = card => marks.get(card.dataset.scan)?.[0] ?? "";
const isLater = (mark, other) => !other || mark[2] > other[2];
// All pages that are opened from files may share one storage.
const PREFIX = `softvox mark\n${location.pathname}\n`;
let isAtRisk = false;  // some are neither kept nor saved

function storing(action) {
  try {
    action(localStorage);
    return true;
  } catch {  // it is forbidden, or full
    return false;
  }
}

// A kept mark holds only for the file that it was given to. Once `group` has read it, the files alone count.
function recall(key, storage) {
  const [scan, checksum] = key.slice(PREFIX.length).split("\n"), mark = JSON.parse(storage.getItem(key));
  if (!mark) return;
  if (read.get(scan)?.[1] === checksum && !isLater(mark, read.get(scan))) storage.removeItem(key);
  else if (checksums.get(scan) === checksum && isLater(mark, marks.get(scan))) marks.set(scan, mark);
}

function keep(scan, word, time) {
  const mark = [word, checksums.get(scan), time];
  marks.set(scan, mark);
  if (!storing(storage => storage.setItem(`${PREFIX}${scan}\n${mark[1]}`, JSON.stringify(mark)))) isAtRisk = true;
}

// Later than the mark that it replaces, even if that came from a clock that is ahead.
function setMark(scan, word) {
  const before = Date.parse(marks.get(scan)?.[2]) || 0;
  keep(scan, word, new Date(Math.max(Date.now(), before + 1)).toISOString());
}

function marksTable() {
  const quoted = cell => /["\t\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell || "n/a";
  const rows = [...marks.keys()].sort().map(scan => [scan, ...marks.get(scan)]);
  return [["scan", "mark", "checksum", "time"], ...rows].map(row => row.map(quoted).join("\t") + "\n").join("");
}

// As this page or a spreadsheet saves them.
function rowsOf(text) {
  const separator = text.match(/[\t,;]/)?.[0] ?? "\t", cell = RegExp(`(?:^|${separator})(?:"((?:[^"]|"")*)"|([^${separator}]*))`, "g");
  const cells = line => [...line.matchAll(cell)].map(([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare).trim().replace(/^n\/a$/i, ""));
  const [head = [], ...rows] = text.split(/[\r\n]+/).filter(line => line.trim()).map(cells), names = head.map(name => name.toLowerCase());
  if (!names.includes("scan") || !names.includes("mark")) throw Error("expected the columns scan and mark");
  return rows.map(row => {
    const [scan, word, checksum, time] = ["scan", "mark", "checksum", "time"].map(name => row[names.indexOf(name)] ?? "");
    if (!/^(good|bad|)$/i.test(word)) throw Error(`expected good or bad, but ${scan} is marked "${word}"`);
    return [scan.replaceAll("\\", "/"), word.toLowerCase(), checksum.toLowerCase(), new Date(time).toJSON() ?? ""];
  }).filter(([, word, , time]) => word || time);
}

// Takes a file's marks unless there are later ones, and says what became of them.
function loadMarks(text) {
  const fates = rowsOf(text).map(([scan, ...mark]) => {
    const [word, checksum, time] = mark, own = marks.get(scan);
    if (!checksums.has(scan) || (checksum && checksum !== checksums.get(scan))) return "left out, being of other scans";
    if (isLater(mark, own)) keep(scan, word, time);
    return marks.get(scan)[0] === word ? "loaded" : "left out, being no later than the marks here";
  });
  return [...Map.groupBy(fates, fate => fate)].map(([fate, own]) => `${own.length} ${fate}`).join("; ") || "it has no marks";
}

storing(storage => Object.keys(storage).filter(key => key.startsWith(PREFIX)).forEach(key => recall(key, storage)));
