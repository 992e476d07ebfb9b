// Served at /widget.js. It turns <tickets-widget><a href="one of our pages">…</a></tickets-widget> into what is
// on sale there. Until that has loaded, and whenever it cannot be, the link stays.
(() => {
  "use strict";
  if (customElements.get("tickets-widget") || !("adoptedStyleSheets" in document)) return;

  const USUAL_LIMIT = 6;
  const REFRESH_MS = 30_000;
  // A busy site turns widgets away first. After this many tries in a row, the counts are too old to show.
  const MAX_FAILURES = 4;

  // A constructed sheet needs no leave from the host's content security policy. All text keeps the host's
  // colour, except on a button's fill, so it can be read on any background.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host(:not([hidden])) { display: block; }
    * { box-sizing: border-box; }
    .widget {
      --line: color-mix(in srgb, currentColor 25%, transparent);
      color: color-mix(in srgb, currentColor, currentColor);
      line-height: 1.35; text-align: start; text-indent: 0; white-space: normal; overflow-wrap: anywhere;
    }
    ul, p { margin: 0; padding: 0; }
    ul { border-top: 1px solid var(--line); list-style: none; }
    li { padding-block: .85em; border-bottom: 1px solid var(--line); }
    li, .offer, .single { display: flex; flex-wrap: wrap; align-items: center; gap: .5em 1em; }
    .about { flex: 999 1 14em; }
    .offer { flex: 1 1 auto; justify-content: space-between; }
    .single > div { flex: 1 1 9em; }
    strong { font-size: 1.1em; }
    small { font-size: .85em; }
    b, .details { display: block; }
    b { font-size: .9em; }
    .label { display: inline-block; margin: .3em .3em 0 0; padding: 0 .6em; border: 1px solid var(--line); border-radius: 1em; }
    a { color: inherit; text-underline-offset: .2em; }
    a:focus-visible { outline: 3px solid var(--focus); outline-offset: 2px; }
    .action {
      min-width: 9em; padding: .6em 1.1em; border: 2px solid var(--fill); border-radius: 1.4em;
      font-weight: 600; text-align: center; text-decoration: none;
    }
    .action:hover { text-decoration: underline; }
    .on-sale { background-color: var(--fill); color: var(--on-fill); }
    .more { display: inline-block; margin-top: .4em; padding-block: .5em; font-weight: 600; }
  `);

  // Strings become text, never markup. Empty ones are left out.
  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children.filter(Boolean));
    return element;
  }

  const details = (words) => words.length && make("small", "details", words.join(" · "));
  const labels = (row) => row.labels.map((name) => make("small", "label", name));
  const price = (row) => [row.price, row.ticket_type && make("small", "", ` ${row.ticket_type}`), row.note && make("b", "", row.note)];

  // The sheet's color-mix makes browsers give any colour as color(srgb …). Older ones give rgb(…).
  function isLight(colour) {
    const [red, green, blue] = colour.match(/[\d.]+(e-\d+)?/g);
    return 0.3 * red + 0.59 * green + 0.11 * blue > (colour.startsWith("rgb") ? 128 : 0.5);
  }

  class Widget extends HTMLElement {
    #root = this.attachShadow({ mode: "open" });
    #timer;
    #request;
    #drawn = "";
    #failures = 0;
    // The parser may add the link after this element, and a page's own scripts may change it.
    #changes = new MutationObserver(() => this.refresh());

    constructor() {
      super();
      this.#root.adoptedStyleSheets = [sheet];
      this.#showLink();
    }

    connectedCallback() {
      this.#changes.observe(this, { childList: true, subtree: true, attributeFilter: ["href", "lang", "limit"] });
      this.refresh();
    }

    disconnectedCallback() {
      this.#changes.disconnect();
      clearTimeout(this.#timer);
      this.#request?.abort();
      this.#request = null;
    }

    async refresh() {
      clearTimeout(this.#timer);
      const link = this.querySelector("a[href]");
      if (!link?.protocol.startsWith("http") || (document.hidden && this.#drawn)) return;
      if (!document.hidden) this.#timer = setTimeout(() => this.refresh(), REFRESH_MS);
      if (this.#request) {
        this.#request.abort();
        this.#fail();
      }
      const request = (this.#request = new AbortController());
      try {
        const options = { credentials: "omit", cache: "no-cache", signal: request.signal };
        const response = await fetch(this.#address(link, "/widget.json", link.pathname), options);
        if (response.ok) this.#show(link, await response.text());
        else if (response.status === 404) this.#showLink();
        else this.#fail();
      } catch {
        if (!request.signal.aborted) this.#fail();
      }
      if (this.#request === request) this.#request = null;
    }

    #address(link, path, page) {
      const address = new URL(path, link.origin);
      address.searchParams.set("page", page);
      for (const tag of new Set([this.closest("[lang]")?.lang, document.documentElement.lang])) {
        if (tag) address.searchParams.append("language", tag);
      }
      return address;
    }

    #fail() {
      if (++this.#failures >= MAX_FAILURES && this.#drawn) this.#showLink();
    }

    #showLink() {
      if (this.#drawn || !this.#root.firstChild) this.#root.replaceChildren(make("slot"));
      this.#drawn = "";
    }

    #show(link, text) {
      const data = JSON.parse(text);
      const asked = parseInt(this.getAttribute("limit"), 10);
      const limit = asked > 0 ? asked : USUAL_LIMIT;
      // Drawing the same again would make a screen reader lose its place.
      const drawn = [link.href, limit, text].join();
      if (drawn !== this.#drawn) {
        const focused = this.#root.activeElement?.dataset.about;
        this.#root.replaceChildren(this.#draw(link, data, limit));
        [...this.#root.querySelectorAll("a")].find((each) => each.dataset.about === focused)?.focus({ preventScroll: true });
      }
      this.#drawn = drawn;
      this.#failures = 0;
      const box = this.#root.firstChild;
      const ink = getComputedStyle(box).color;
      const [fill, onFill] = isLight(ink) ? data.on_dark : data.on_light;
      for (const [name, value] of [["--fill", fill], ["--on-fill", onFill], ["--focus", ink]]) box.style.setProperty(name, value);
    }

    #draw(link, data, limit) {
      const code = new URLSearchParams(link.search).get("code");
      const withCode = (page) => (code ? `${page}?${new URLSearchParams({ code })}` : page);
      const lead = (className, words, page) => {
        const anchor = make("a", className, words);
        const aim = () => {
          const address = this.#address(link, "/from-widget/", page);
          address.searchParams.set("back", location.href);
          anchor.href = address;
        };
        aim();
        // The host may have changed its address since, without loading a page.
        anchor.addEventListener("click", aim);
        // It keeps the focus when a show's link gives way to its waitlist's.
        anchor.dataset.about = page.split("/", 3).join();
        // Some site builders put embedded code in a frame, where our pages refuse to open.
        if (window !== top) anchor.target = "_blank";
        return anchor;
      };
      const action = (row) => {
        const anchor = lead(row.is_on_sale ? "action on-sale" : "action", row.action, withCode(row.path));
        anchor.setAttribute("aria-label", `${row.action}: ${[row.title, ...row.details].join(", ")}`);
        return anchor;
      };
      const single = (row) => make("div", "single", action(row), make("div", "", ...price(row), details(row.details), ...labels(row)));
      const item = (row) =>
        make(
          "li",
          "",
          make("div", "about", make("strong", "", row.title), details(row.details), row.labels.length && make("div", "", ...labels(row))),
          make("div", "offer", make("div", "", ...price(row)), action(row)),
        );

      const box = make("div", "widget");
      box.lang = data.language;
      if (data.is_button) box.append(single(data.rows[0]));
      else if (data.rows.length) box.append(make("ul", "", ...data.rows.slice(0, limit).map(item)));
      else box.append(make("p", "", data.if_empty));
      if (data.has_more || data.rows.length > limit) box.append(lead("more", data.more, link.pathname));
      return box;
    }
  }

  function refreshAll() {
    for (const widget of document.querySelectorAll("tickets-widget")) widget.refresh();
  }

  customElements.define("tickets-widget", Widget);
  document.addEventListener("visibilitychange", refreshAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshAll);
})();
