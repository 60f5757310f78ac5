// The participant's page. Names reach it only as text.
"use strict";

const element = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const suffix = query.has("token") ? `?token=${encodeURIComponent(query.get("token"))}` : "";
const participant = query.get("participant") || ownName();
const given = []; // the tickets that can be undone
let state = null;
let busy = false;
let extra = 0;
let readyAt = 0;
const SETTLING = 300; // ms; so that a double click cannot answer a question unseen

function ownName() {
  const fresh = Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0"));
  try {
    return (localStorage.oddleafParticipant ??= `p${fresh.join("")}`);
  } catch {
    return `p${fresh.join("")}`;
  }
}

// A ticket counts once however often it is sent, so a request may be repeated until it gets through.
async function send(route, body) {
  for (let wait = 500; ; wait = Math.min(2 * wait, 5000)) {
    try {
      const response = await fetch(route + suffix, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ participant, ...body }),
        signal: AbortSignal.timeout(15000),
      });
      if (response.ok) return await response.json();
      element("trouble").textContent = await response.text();
      if (response.status < 500 && response.status !== 429) return null;
    } catch {
      element("trouble").textContent = "No connection. Trying again; please keep this page open.";
    }
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

async function choiceFor({ name, picture }, position) {
  const button = document.createElement("button");
  if (picture) {
    const image = button.appendChild(new Image());
    Object.assign(image, { alt: name, src: picture + suffix });
    await image.decode().catch(() => {}); // so that the three appear together
  } else {
    button.appendChild(document.createElement("span")).textContent = name;
  }
  button.appendChild(document.createElement("kbd")).textContent = position + 1;
  button.addEventListener("click", () => answer(position));
  return button;
}

async function act(route, body, then = () => {}) {
  if (busy) return;
  busy = true;
  let next = await send(route, body);
  // A ticket is refused once the study's items have changed. The page then goes on with a new one.
  const refused = !next && route !== "question";
  if (refused) next = await send("question", {});
  if (next) {
    if (refused) given.length = 0;
    else then();
    element("choices").replaceChildren(...(await Promise.all(next.items.map(choiceFor))));
    const broken = [...document.images].some((image) => !image.naturalWidth);
    element("trouble").textContent = refused ? "The study has changed, so that did not count. Here is a new question." : "";
    if (broken) element("trouble").textContent = "A picture did not load. Please skip this one, or reload.";
    for (const button of element("choices").children) button.disabled = broken;
    [state, readyAt] = [next, performance.now() + SETTLING];
    if (route === "undo" && !refused) extra = Math.max(extra, state.answered + 1 - state.goal);
    show();
  } else if (!state) {
    element("prompt").textContent = "This link does not work";
  }
  busy = false;
}

const finished = () => state.answered >= state.goal + extra;

function show() {
  const goal = Math.max(state.goal + extra, state.answered);
  element("prompt").textContent = state.prompt;
  element("code").textContent = participant;
  element("done").hidden = !finished();
  element("choices").hidden = element("skip").hidden = finished();
  element("undo").disabled = !given.length;
  Object.assign(element("progress"), { max: goal, value: state.answered });
  element("count").textContent = `${state.answered} of ${goal} answered`;
}

function answer(odd) {
  if (!state || finished() || performance.now() < readyAt) return;
  if (odd !== null && element("choices").children[odd].disabled) return;
  const { ticket } = state;
  act("answer", { ticket, odd }, () => given.push(ticket));
}

function undo() {
  if (given.length) act("undo", { ticket: given.at(-1) }, () => given.pop());
}

element("skip").addEventListener("click", () => answer(null));
element("undo").addEventListener("click", undo);
element("more").addEventListener("click", () => {
  extra = state.answered;
  show();
});
element("next").hidden = query.has("participant");
element("next").addEventListener("click", () => {
  localStorage.removeItem("oddleafParticipant");
  location.reload();
});
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (["1", "2", "3"].includes(key)) answer(Number(key) - 1);
  else if (key === "s") answer(null);
  else if (key === "u") undo();
});
act("question", {});
