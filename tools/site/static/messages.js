// Leads from a pasted error message to its row in Troubleshooting. message_index.py lists the rows.
const LONGEST_QUERY = 300; // characters. A web server refuses an address that is very long
const VARYING = /\.\.\.|'[^' ]*'|\w*\d\w*/; // a gap, a quoted name, or a word with a digit

const wordsOf = (text) => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
const spaced = (words) => ` ${words.join(" ")} `;
const pairsOf = (words) => words.slice(1).map((word, n) => spaced([words[n], word]));

// How well a listed message fits a query. A longer message says more, so it fits better.
function fit(message, query) {
  const parts = message.split("...").map(wordsOf).filter((words) => words.length);
  const isQuoted = parts.every((words) => query.includes(spaced(words)));
  if (isQuoted) return 1 + parts.flat().join("").length;

  // The reader's message may have other names, numbers or dtypes than ours.
  const pairs = message.split(VARYING).map(wordsOf).flatMap(pairsOf);
  const shared = pairs.filter((pair) => query.includes(pair));
  const isSimilar = shared.length >= 2 && shared.length >= 0.75 * pairs.length;
  const isPart = wordsOf(query).length >= 2 && spaced(parts.flat()).includes(query);
  return isSimilar || isPart ? 1 + shared.length : 0;
}

function bestRows(pasted) {
  const query = spaced(wordsOf(pasted));
  const scored = knownMessages.flatMap((row) =>
    row.messages.map((message) => ({ ...row, message, score: fit(message, query) })),
  );
  scored.sort((a, b) => b.score - a.score);
  const found = scored.filter(({ score }) => score > scored[0].score / 2);
  return found.filter(({ link }, n) => n === found.findIndex((row) => row.link === link)).slice(0, 3);
}

function showRows(rows) {
  const add = (parent, tag, properties) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));
  const section = Object.assign(document.createElement("section"), { id: "known-messages" });
  add(section, "h2", { textContent: "Troubleshooting" });
  add(section, "p", { textContent: "These known messages are most like what you searched for." });
  const list = add(section, "ul", { className: "search" });
  for (const { message, meaning, link } of rows) {
    const item = add(list, "li");
    add(item, "a", { href: link, textContent: message });
    add(item, "p", { textContent: meaning });
  }
  // Or else Sphinx would mark each word of the traceback, all over the next page.
  list.addEventListener("click", () => localStorage.removeItem("sphinx_highlight_terms"));
  document.getElementById("search-results").before(section);
}

// A long query travels after the "#" of the address, which the browser does not send.
addEventListener("submit", ({ target: form }) => {
  const whole = form.elements.q.value;
  if (whole.length <= LONGEST_QUERY) return;
  form.action = `${form.action.split("#")[0]}#${new URLSearchParams({ whole })}`;
  form.elements.q.value = whole.slice(-LONGEST_QUERY);
});

addEventListener("DOMContentLoaded", () => {
  if (!window.knownMessages) return;
  const whole = new URLSearchParams(location.hash.slice(1)).get("whole");
  const rows = bestRows(whole ?? new URLSearchParams(location.search).get("q") ?? "");
  if (rows.length) showRows(rows);
});
