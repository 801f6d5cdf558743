function nearestCard(to: DOMRect): HTMLElement | undefined {
  const distance = (card: HTMLElement) => {
    const { x, y } = card.getBoundingClientRect();
    return Math.hypot(x - to.x, y - to.y);
  };
  return [...document.querySelectorAll<HTMLElement>(".card")].sort((a, b) => distance(a) - distance(b))[0];
}

/** When the focused element goes, moves the focus on: from a card to the nearest one, and otherwise to the panel. */
export function keepFocus() {
  let held: { element: Element; place: DOMRect } | undefined;
  const note = (element: Element | null) => {
    held = element && element !== document.body ? { element, place: element.getBoundingClientRect() } : undefined;
  };
  addEventListener("focusin", () => note(document.activeElement));
  addEventListener("pointerup", () => note(document.activeElement));
  new MutationObserver(() => {
    if (!held || held.element.isConnected || document.activeElement !== document.body) return;
    const next = held.element.matches(".card") ? nearestCard(held.place) : undefined;
    held = undefined;
    (next ?? document.getElementById("panel"))?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
