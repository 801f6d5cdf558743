import { useEffect, useState } from "react";
import { type Change, go, useAddress } from "./address";
import { Icon } from "./Icon";

const stepMilliseconds = 700;

/** Steps through a plan or an episode. `pin` keeps what is being stepped through from changing meanwhile. */
export function Stepper({ drawn, steps, label, pin }: { drawn: number; steps: number; label: string; pin?: Change }) {
  const step = Math.min(steps, Number(useAddress().get("step") ?? steps));
  const [playing, setPlaying] = useState(false);
  const running = playing && step < steps;
  useEffect(() => {
    if (!running) return setPlaying(false);
    if (drawn !== step) return;
    const timer = setTimeout(() => go({ step: String(step + 1) }, "replace"), stepMilliseconds);
    return () => clearTimeout(timer);
  }, [running, step, drawn]);
  const moveTo = (next: number) => go({ ...pin, step: String(Math.max(0, Math.min(steps, next))) }, "replace");
  const play = () => {
    if (step === steps) moveTo(0);
    setPlaying(!running);
  };
  const jump = (icon: string, name: string, to: number) => (
    <button type="button" aria-label={name} title={name} onClick={() => moveTo(to)}>
      <Icon name={icon} />
    </button>
  );
  return (
    <div className="stepper">
      {jump("first", "To the start", 0)}
      {jump("previous", "Previous step", step - 1)}
      <button type="button" className="play" onClick={play}>
        {running ? "Pause" : "Play"}
      </button>
      {jump("next", "Next step", step + 1)}
      {jump("last", "To the end", steps)}
      <input type="range" aria-label="Step" min={0} max={steps} value={step} onChange={(event) => moveTo(event.target.valueAsNumber)} />
      <output>{label}</output>
    </div>
  );
}
