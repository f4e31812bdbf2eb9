// Conveniences only: every page works without this script.

/** Calls `show` with the HTML at `url()` shortly after each input, dropping answers that came too late. */
function fetchOnInput(form, url, show) {
  let timer, running;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    running?.abort();
    timer = setTimeout(async () => {
      running = new AbortController();
      try {
        const answer = await fetch(url(), { signal: running.signal, redirect: "manual" });
        show(answer.ok ? await answer.text() : "");
      } catch {
        // Overtaken by later typing, or offline. The form itself still works.
      }
    }, 150);
  });
}

function suggestTopics(form) {
  const box = form.querySelector(".suggestions");
  const url = () => `${form.dataset.suggest}?${new URLSearchParams(new FormData(form))}`;
  fetchOnInput(form, url, (html) => (box.innerHTML = html));
  form.addEventListener("keydown", (event) => {
    const stops = [form.elements.q, ...box.querySelectorAll("a")];
    const at = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && at >= 0) {
      event.preventDefault();
      stops.at((at + step) % stops.length).focus();
    } else if (event.key === "Escape") {
      form.elements.q.focus();
      box.replaceChildren();
    }
  });
  document.addEventListener("click", (event) => form.contains(event.target) || box.replaceChildren());
  form.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget && !form.contains(relatedTarget)) box.replaceChildren();
  });
}

function previewNames(box) {
  const form = box.closest("form");
  const url = () => {
    const wanted = [...new FormData(form)].filter(([name]) => ["name", "environments"].includes(name));
    return `${box.dataset.preview}?${new URLSearchParams(wanted)}`;
  };
  fetchOnInput(form, url, (html) => (box.innerHTML = html));
}

/** Keeps the page current while it shows something under way, which it marks with `data-pending`. */
async function followProgress(pause = 1500) {
  if (!document.querySelector("[data-pending]") || pause > 60_000) return;
  await new Promise((resolve) => setTimeout(resolve, pause));
  const main = document.querySelector("main");
  const busy = main.querySelector(":focus, details[open]") || !getSelection().isCollapsed;
  const answer = busy ? null : await fetch(location.href, { redirect: "manual" }).catch(() => null);
  if (answer?.ok || answer?.status === 404) {
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    main.replaceChildren(...fresh.querySelector("main").childNodes);
    offerCopying();
  }
  // The pauses grow and then end, so that a forgotten tab doesn't keep its session alive.
  followProgress(pause * 1.1);
}

/** Goes on with a search until it has a page of matches, or follows a topic, by fetching the pages that “Continue” leads to. */
function feed(card) {
  const follows = card.dataset.feed === "follow";
  const list = card.querySelector(".messages");
  const sums = { ...card.querySelector("footer").dataset };
  let running;

  function show(fresh) {
    const rows = [...fresh.querySelectorAll(".messages > li")];
    if (follows) list.prepend(...rows.reverse());
    else list.append(...rows);
    while (follows && list.children.length > 500) list.lastElementChild.remove();
    card.querySelector(".empty")?.remove();
    if (!list.children.length) list.after(fresh.querySelector(".empty"));
    const [old, footer] = [card, fresh].map((one) => one.querySelector("footer"));
    for (const figure of footer.querySelectorAll("[data-sum]")) {
      const sum = (sums[figure.dataset.sum] = Number(sums[figure.dataset.sum]) + Number(footer.dataset[figure.dataset.sum]));
      figure.textContent = sum.toLocaleString("en");
      figure.parentElement.hidden &&= !sum;
    }
    // The buttons stay, so that the keyboard's focus does.
    old.querySelector("p").replaceChildren(...footer.querySelector("p").childNodes);
    const next = footer.querySelector("[rel=next]");
    if (!next) return old.replaceChildren(old.querySelector("p"));
    old.querySelector("[rel=next]").href = next.href;
    old.querySelector("progress")?.replaceWith(footer.querySelector("progress"));
  }

  async function run(wanted) {
    const [next, stop] = ["[rel=next]", "[data-stop]"].map((css) => card.querySelector(css));
    if (!next) return;
    running = new AbortController();
    // It ends by itself, so that a forgotten tab doesn't keep its session alive.
    const until = Date.now() + 15 * 60_000;
    [next.hidden, stop.hidden] = [true, false];
    try {
      while (next.isConnected && Date.now() < until && (follows || list.children.length < wanted)) {
        const answer = await fetch(next.href, { signal: running.signal, redirect: "manual" });
        const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("#messages");
        // That page says what is wrong.
        if (!fresh) return location.assign(next.href);
        show(fresh);
        if (follows) await new Promise((resolve) => setTimeout((running.signal.onabort = resolve), 1000));
      }
    } catch {
      // Stopped, or offline. “Continue” goes on from the same place.
    }
    [next.hidden, stop.hidden] = [false, true];
    if (follows) card.querySelector("footer p").textContent = "Stopped. Continue to see what has come since.";
  }

  card.addEventListener("click", (event) => {
    if (event.target.matches("[data-stop]")) running.abort();
    if (!event.target.matches("[rel=next]")) return;
    event.preventDefault();
    run(list.children.length + 50);
  });
  if (follows) list.append(...[...list.children].reverse());
  run(50);
}

/** Reads a chosen file into a text area, since forms are sent as text. */
function loadFiles(field) {
  field.hidden = false;
  field.addEventListener("change", ({ target }) => {
    const reader = new FileReader();
    reader.onload = () => (document.getElementById(field.dataset.load).value = reader.result);
    if (target.files.length) reader.readAsText(target.files[0]);
  });
}

function offerCopying() {
  if (!navigator.clipboard) return;
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.hidden = false;
    button.onclick = async () => {
      await navigator.clipboard.writeText(button.closest("figure").querySelector("pre").textContent);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 2000);
    };
  }
}

/** A second click would send the form again, and lose a password that is shown only once. */
function sendFormsOnce() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.method !== "post") return;
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 15_000);
  });
  addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));
}

document.querySelectorAll("[data-suggest]").forEach(suggestTopics);
document.querySelectorAll("[data-preview]").forEach(previewNames);
document.querySelectorAll("[data-feed]").forEach(feed);
document.querySelectorAll("[data-load]").forEach(loadFiles);
offerCopying();
sendFormsOnce();
followProgress();
