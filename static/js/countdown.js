// Counts down from the server's figure, so a wrong clock on this device does not matter.
// `onTick` gets the exact seconds left, which go below zero, and stops it by returning true.
export function countDown(timer, onTick) {
  const endsAt = Date.now() + Number(timer.dataset.seconds) * 1000;
  const ticking = setInterval(() => {
    const exact = (endsAt - Date.now()) / 1000;
    const left = Math.max(0, Math.round(exact));
    timer.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    if (onTick(exact)) clearInterval(ticking);
  }, 250);
}
