// Sliders above a panel that is redrawn while they move. It carries values and draws; Python computes everything.
//
// During a drag, the newest values are posted to a route, one request at a time. On release they go to Streamlit,
// which updates the rest of the page and the URL. A move stays in `moved` until Streamlit says that it has seen it,
// so a late answer to an earlier move cannot undo it.

const SLOW_FRAME_MS = 700;
const MOST_SLOW_FRAMES = 2; // After so many in a row, the chart waits for the release.
const RETRY_MS = 150; // When the server is too busy for a frame.
const [OK, BUSY] = [200, 202];
const KEY_PAUSE_MS = 250; // Key presses this close together count as one move.

function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

function loadPlotly(address) {
  return (window.cvEnginePlotly ??= new Promise((loaded, failed) => {
    const script = add(document.head, "script");
    script.onload = loaded;
    script.onerror = () => failed((window.cvEnginePlotly = null));
    script.src = address;
  }));
}

class LivePanel {
  moved = {};
  sent = null;
  slowFrames = 0;
  sliders = new Map();

  constructor(parent) {
    this.root = add(parent, "div", "cv-live");
    for (const part of ["sliders", "problem", "numbers", "charts", "sentences", "actions"]) {
      this[`${part}Box`] = add(this.root, "div", `cv-${part}`);
    }
    this.problemBox.role = "alert";
    this.resizes = new ResizeObserver(() => this.root.clientWidth !== this.width && this.drawCharts());
    this.resizes.observe(this.root);
    this.root.ontransitionend = (event) => event.target === this.root && this.drawCharts(); // The theme changed.
  }

  // What Streamlit sends after each run of the page.
  update(data, setStateValue) {
    const isNewSession = this.data && this.data.session !== data.session;
    Object.assign(this, { data, setStateValue });
    if (this.sent && data.seen === this.sent.id) {
      for (const [key, value] of Object.entries(this.sent.values)) {
        if (this.moved[key] === value && this.held !== key) delete this.moved[key];
      }
      this.sent = null;
    }
    this.showSliders();
    if (!this.hasMoves) this.show(data.frame).then(() => this.showWhetherBusy());
    else if (isNewSession) this.send(true);
  }

  get hasMoves() {
    return Object.keys(this.moved).length > 0;
  }

  showWhetherBusy() {
    this.root.ariaBusy = this.hasMoves;
  }

  showSliders() {
    const keys = this.data.sliders.map((slider) => slider.key);
    if (keys.join() !== [...this.sliders.keys()].join()) {
      this.slidersBox.replaceChildren();
      this.sliders = new Map(this.data.sliders.map((slider) => [slider.key, this.addSlider(slider)]));
    }
    const values = {};
    for (const slider of this.data.sliders) {
      const parts = this.sliders.get(slider.key);
      if (this.held !== slider.key) {
        parts.stops = slider.stops.filter((stop) => stop < (values[slider.below] ?? Infinity));
      }
      const { range, box, stops } = parts;
      const value = (values[slider.key] = Math.min(this.moved[slider.key] ?? slider.value, stops.at(-1)));
      range.max = stops.length - 1;
      range.value = stops.findIndex((stop) => stop >= value);
      range.disabled = box.disabled = stops.length < 2;
      Object.assign(range, { ariaValueNow: value, ariaValueText: value, ariaValueMin: stops[0], ariaValueMax: stops.at(-1) });
      if (document.activeElement !== box) box.value = value;
    }
  }

  addSlider({ key, label, help, play }) {
    const slider = add(this.slidersBox, "div", "cv-slider");
    const name = add(slider, "span", "cv-label", label);
    if (help) Object.assign(name, { tabIndex: -1 }).dataset.tip = help;
    const box = Object.assign(add(slider, "input"), { type: "number", step: "any", ariaLabel: `Type ${label}` });
    const range = Object.assign(add(slider, "input"), { type: "range", min: 0, ariaLabel: label, title: help ?? "" });
    const parts = { range, box, stops: [] };
    const release = () => {
      this.held = null;
      this.send();
    };
    range.onpointerdown = () => Object.assign(this, { held: key, slowFrames: 0 });
    range.onpointerup = range.onpointercancel = range.onblur = release;
    range.oninput = () => this.move({ [key]: parts.stops[range.value] });
    range.onchange = () => {
      clearTimeout(this.pause);
      this.pause = setTimeout(release, KEY_PAUSE_MS);
    };
    box.onchange = () => box.value !== "" && this.choose({ [key]: box.valueAsNumber });
    box.onblur = () => this.showSliders();
    if (play) {
      const button = add(this.slidersBox, "button", "cv-play", "▶ Play");
      button.onclick = () => this.play(key, parts, button, play);
      range.addEventListener("pointerdown", () => this.playing && button.click());
    }
    return parts;
  }

  play(key, { range, stops }, button, stepMs) {
    const stop = () => {
      this.playing = clearInterval(this.playing);
      button.textContent = "▶ Play";
      this.send();
    };
    if (this.playing) return stop();
    let next = (Number(range.value) + 1) % stops.length;
    const step = () => {
      this.move({ [key]: stops[next] });
      if (++next === stops.length) stop();
    };
    button.textContent = "❚❚ Pause";
    this.playing = setInterval(step, stepMs);
    step();
  }

  choose(values) {
    this.move(values);
    this.send();
  }

  move(values) {
    Object.assign(this.moved, values);
    this.isUnsent = this.isOutdated = true;
    this.showWhetherBusy();
    this.showSliders();
    if (this.data.address && !this.isFetching) this.fetchFrames();
  }

  send(again = false) {
    clearTimeout(this.pause);
    if (!this.isUnsent && !again) {
      if (this.sent || this.playing) return;
      this.moved = {}; // A slider that was held, but not moved further.
      return this.update(this.data, this.setStateValue);
    }
    Object.assign(this, { isUnsent: false, slowFrames: 0 });
    this.sent = { id: `${Date.now()}-${Math.random()}`, values: { ...this.moved } };
    this.setStateValue("move", this.sent);
  }

  // The server works on the next frame while this one is drawn.
  async fetchFrames() {
    this.isFetching = true;
    let [request, onlyFirst] = [this.nextRequest(), false];
    while (request) {
      const frame = await request;
      request = this.nextRequest();
      if (frame && this.hasMoves) {
        onlyFirst = request !== null && !onlyFirst; // While the hand is ahead, further charts skip every other frame.
        await this.show(frame, onlyFirst);
        await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      }
      request ??= this.nextRequest();
    }
    this.isFetching = false;
  }

  nextRequest() {
    const isWanted = this.isOutdated && this.slowFrames < MOST_SLOW_FRAMES && this.hasMoves;
    // If the connection is down, Streamlit says so, and sends the move when it is back.
    return isWanted ? this.fetchFrame().catch(() => null) : null;
  }

  async fetchFrame() {
    this.isOutdated = false;
    const started = performance.now();
    const query = new URLSearchParams({ ...this.data.query, ...this.moved });
    const response = await fetch(`${this.data.address}?${query}`, { method: "POST" });
    if (response.status === BUSY && this.isUnsent) {
      this.isOutdated = true;
      await new Promise((later) => setTimeout(later, RETRY_MS));
    }
    if (response.status !== OK) return null;
    const isSlow = this.held && performance.now() - started > SLOW_FRAME_MS;
    this.slowFrames = isSlow ? this.slowFrames + 1 : 0;
    return response.json();
  }

  async show(frame, onlyFirst = false) {
    const text = JSON.stringify(frame);
    if (text === this.shown) return;
    Object.assign(this, { frame, shown: onlyFirst ? null : text });
    this.problemBox.textContent = frame.problem ?? "";
    for (const box of [this.numbersBox, this.sentencesBox, this.actionsBox]) box.replaceChildren();
    for (const { label, value, definition } of frame.numbers) {
      const number = add(this.numbersBox, "div", "cv-number");
      Object.assign(add(number, "span", "cv-label", label), { tabIndex: 0 }).dataset.tip = definition;
      add(number, "strong", "", value);
    }
    for (const sentence of frame.sentences) add(this.sentencesBox, "p", "", sentence);
    for (const { label, sets } of frame.actions) add(this.actionsBox, "button", "", label).onclick = () => this.choose(sets);
    await this.drawCharts(onlyFirst);
  }

  async drawCharts(onlyFirst = false) {
    if (!this.frame || !this.root.clientWidth) return;
    this.width = this.root.clientWidth;
    const { charts, sideBySide } = this.frame;
    const figures = this.chartsBox.children;
    this.chartsBox.classList.toggle("cv-side-by-side", sideBySide);
    while (figures.length > charts.length) this.removeChart(this.chartsBox.lastChild);
    charts.forEach(({ name, drawing, sentence, hint }, place) => {
      const figure = figures[place] ?? add(this.chartsBox, "figure");
      const plot = figure.firstChild ?? add(figure, "div", "cv-plot");
      Object.assign(plot, { role: "img", ariaLabel: name }).style.height ||= `${drawing.layout.height}px`;
      (figure.children[1] ?? add(figure, "figcaption")).textContent = `${sentence} ${hint}`.trim();
    });
    if (charts.length > 0) await loadPlotly(this.data.plotly);
    if (charts !== this.frame.charts) return; // A newer frame came while Plotly was loading.
    const wanted = onlyFirst ? charts.slice(0, 1) : charts;
    await Promise.all(wanted.map((chart, place) => this.draw(figures[place].firstChild, chart)));
  }

  async draw(plot, { drawing }) {
    const look = JSON.stringify([drawing, plot.clientWidth, getComputedStyle(plot).color]);
    if (look === plot.look) return;
    plot.look = look;
    await drawFigure(plot, drawing);
    plot.removeAllListeners?.("plotly_click");
    plot.on?.("plotly_click", ({ points: [{ data, customdata }] }) => {
      const values = [customdata].flat();
      if (data.meta?.sets) this.choose(Object.fromEntries(data.meta.sets.map((key, place) => [key, values[place]])));
    });
  }

  removeChart(figure) {
    window.Plotly?.purge(figure.firstChild);
    figure.remove();
  }

  close() {
    this.resizes.disconnect();
    clearInterval(this.playing);
    [...this.chartsBox.children].forEach((figure) => this.removeChart(figure));
    this.root.remove();
  }
}

export default function ({ parentElement, data, setStateValue }) {
  const panel = (parentElement.livePanel ??= new LivePanel(parentElement));
  panel.update(JSON.parse(new TextDecoder().decode(data)), setStateValue);
  return () => {
    panel.close();
    parentElement.livePanel = null;
  };
}
