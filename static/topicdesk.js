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
offerCopying();
sendFormsOnce();
followProgress();
