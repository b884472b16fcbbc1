// Draws a figure that was made in Python. The pages and the HTML report both use this.
const NARROW_PIXELS = 520;
const PLOTLY_CONFIG = { displayModeBar: false, scrollZoom: false, doubleClick: false, showTips: false };

function drawFigure(element, figure) {
  const style = getComputedStyle(element);
  const layout = structuredClone(figure.layout);
  layout.font = { family: style.fontFamily, color: style.color, size: 13, ...layout.font };
  layout.width = element.clientWidth;
  layout.dragmode = false; // So that a swipe scrolls the page.
  if (layout.width < NARROW_PIXELS) {
    // The figure's own changes for a phone, under names such as "xaxis.nticks" or "annotations[0].text".
    for (const [name, value] of Object.entries(layout.meta?.narrow ?? {})) {
      const steps = name.match(/[^.[\]]+/g);
      const last = steps.pop();
      steps.reduce((part, step) => (part[step] ??= {}), layout)[last] = value;
    }
  }
  element.style.height = `${layout.height}px`;
  return Plotly.react(element, figure.data, layout, PLOTLY_CONFIG);
}
